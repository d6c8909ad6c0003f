"""The jobs and baselines of `benchmark_commands`. Each is the interpreter's arguments, run beside the input files."""

import shlex
from typing import NamedTuple

type PythonArguments = tuple[str, ...]


class TimedCommand(NamedTuple):
    arguments: PythonArguments
    baseline: str | None  # A key of BASELINES.


def _build_command(arguments: str) -> PythonArguments:
    return "-m", "mccws", *shlex.split(arguments)


def _build_program(code: str) -> PythonArguments:
    return "-c", "lines = open('raw', encoding='utf-8').read().splitlines()\n" + code


def _build_loop(call: str, setup: str = "import mccws; segmenter = mccws.load()") -> PythonArguments:
    return _build_program(f"{setup}\nfor line in lines: {call}")


def _build_copy(*filenames: str) -> PythonArguments:
    return "-c", f"for name in {filenames}:\n for line in open(name, encoding='utf-8'): print(' '.join(line.split()))"


def _build_lstm_training(epoch_count: int) -> PythonArguments:
    """Only the forward and backward passes of the LSTM of `fast`, over as many characters as training reads."""
    return _build_program(
        "import torch; from mccws.encoders.inference import is_bf16_faster\n"
        "lstm, batch = torch.nn.LSTM(128, 32, bidirectional=True), torch.ones(40, 100, 128, requires_grad=True)\n"
        f"for _ in range({epoch_count} * sum(map(len, lines)) // 2 // 4000):\n"
        " with torch.autocast('cpu', enabled=is_bf16_faster(batch.device)): lstm(batch)[0].sum().backward()"
    )


_JIEBA_SETUP = "import jieba; jieba.setLogLevel('ERROR'); jieba.load_userdict('../terms')"
_TAGGER_SETUP = "import mccws; tagger = mccws.load_tagger('../pos')"
_SPACY_SETUP = (
    "import spacy; nlp = spacy.blank('xx', config={'nlp': {'tokenizer': {'@tokenizers': 'mccws.Tokenizer.v1'}}})"
)
_SKLEARN_PROGRAM = (
    "from sklearn.feature_extraction.text import CountVectorizer; from mccws.integrations.sklearn import Tokenizer\n"
    "CountVectorizer(tokenizer=Tokenizer(), token_pattern=None).fit_transform(lines)"
)
_TRAINING_OPTIONS = "--manifest manifest --config ../config --out out --overwrite"

BASELINES = {
    "rjieba": _build_loop("rjieba.cut(line)", "import rjieba"),
    "rjieba, printing": _build_loop("print(' '.join(rjieba.cut(line)))", "import rjieba"),
    "rjieba's tokenize": _build_loop("rjieba.tokenize(line)", "import rjieba"),
    "rjieba's search": _build_loop("rjieba.cut_for_search(line)", "import rjieba"),
    "rjieba's tags": _build_loop("rjieba.tag(line)", "import rjieba"),
    "rjieba, ten times": _build_loop("[rjieba.cut(line) for _ in range(10)]", "import rjieba"),
    "jieba with the dictionary": _build_loop("jieba.lcut(line)", _JIEBA_SETUP),
    "copying the words": _build_copy("gold"),
    "copying two files": _build_copy("gold", "gold"),
    "copying the rows": _build_copy("columns"),
    "the LSTM alone": _build_lstm_training(2),
    "the LSTM alone, three times": _build_lstm_training(6),
}
# Label, interpreter arguments and baseline.
_CALLS = [
    ("`cut`", _build_loop("mccws.cut(line)"), "rjieba"),
    ("`cut_many`", _build_program("import mccws; mccws.load().cut_many(lines)"), "rjieba"),
    ("`tokenize`", _build_loop("segmenter.tokenize(line)"), "rjieba's tokenize"),
    ("`tokenize`, with confidence", _build_loop("segmenter.tokenize(line, confidence=True)"), "rjieba's tokenize"),
    ("`tokenize_for_search`", _build_loop("segmenter.tokenize_for_search(line)"), "rjieba's search"),
    ("`n_best`, 10", _build_loop("segmenter.n_best(line, 10)"), "rjieba, ten times"),
    ("`mccws.extract_keywords`", _build_loop("mccws.extract_keywords(line)"), "rjieba"),
    ("`posseg.lcut`", _build_loop("posseg.lcut(line)", "from mccws.jieba import posseg"), "rjieba's tags"),
    ("`Tagger.tag`, parts of speech", _build_loop("tagger.tag(line)", _TAGGER_SETUP), "rjieba's tags"),
    ("`mccws.jieba.lcut`", _build_loop("jieba.lcut(line)", "from mccws import jieba"), "rjieba"),
    ("spaCy", _build_loop("nlp(line)", _SPACY_SETUP), "rjieba"),
    ("scikit-learn", _build_program(_SKLEARN_PROGRAM), "rjieba"),
]
# The arguments in the label, the remaining arguments, and the baseline.
_COMMANDS = [
    ("segment", "raw", "rjieba, printing"),
    ("segment --format jsonl", "raw", "rjieba, printing"),
    ("segment --format conllu", "raw", "rjieba, printing"),
    ("segment --format bmes", "raw", "rjieba, printing"),
    ("segment --dict", "../terms raw", "jieba with the dictionary"),
    ("segment --least-confident", "100 raw", "rjieba, printing"),
    ("compare", "", "rjieba, ten times"),
    ("discover", "raw", "rjieba"),
    ("tag", "raw", "rjieba's tags"),
    ("tag --model", "../pos raw", "rjieba's tags"),
    ("score", "gold gold", "copying two files"),
    ("evaluate", "--manifest manifest --corpora a --criterion ctb", "rjieba"),
    ("inspect --manifest", "manifest", "copying two files"),
    ("convert --to columns", "--from words gold", "copying the words"),
    ("convert --from columns", "--to words columns", "copying the rows"),
    ("crf test", "-m ../crf columns", "copying the rows"),
    ("crf learn -m 20", "-f 3 ../template training-columns model", None),
    ("train", _TRAINING_OPTIONS, "the LSTM alone"),
    ("train --from bundled", _TRAINING_OPTIONS, "the LSTM alone"),
    ("benchmark --seeds 1", _TRAINING_OPTIONS, "the LSTM alone, three times"),
]
TIMED_COMMANDS = {label: TimedCommand(arguments, baseline) for label, arguments, baseline in _CALLS} | {
    f"`{label}`": TimedCommand(_build_command(f"{label} {arguments}"), baseline)
    for label, arguments, baseline in _COMMANDS
}
# Label -> interpreter arguments and expected exit code.
COMMANDS_WITHOUT_INPUT = {
    "`--help`": (_build_command("--help"), 0),
    "`train --help`": (_build_command("train --help"), 0),
    "`segment --critrion`, a mistyped option": (_build_command("segment --critrion pku"), 2),
    "`inspect`": (_build_command("inspect"), 0),
    "`fetch --manifest sample`, which only verifies": (_build_command("fetch --manifest sample"), 0),
}
