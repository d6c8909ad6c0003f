"""Benchmark `mccws crf learn` and `crf test` against python-crfsuite, in results/training.md and results/speed.md."""

import re
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pycrfsuite

from mccws.evaluation.scores import score_words
from mccws.text.tags import word_to_tags
from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import run_mccws
from scripts.measurement.corpora import Sentences, read_sentences
from scripts.measurement.crf_templates import TEMPLATE_OFFSETS, write_template_file
from scripts.measurement.results import Row, format_table, write_section
from scripts.measurement.timing import make_loop, time_jobs

TARGET_F1, COST, MIN_FEATURE_COUNT = 95.2, 4.0, 3
LEARN_METHOD = (
    "ctb's training file as tag columns, with the standard templates (five unigrams, three trigrams, two bigrams and "
    f"transitions) and `-f {MIN_FEATURE_COUNT} -c {COST}`. For mccws the entire command is timed, from reading the "
    "file to writing the model. python-crfsuite has the same features and objective, and is single-threaded; only its "
    f"`train` call is timed, and its iteration count is increased until its test F1 reaches {TARGET_F1}."
)
LEARN_HEADER = ("trainer", "iterations", "objective", "test F1", "seconds", "peak GB")
TEST_METHOD = (
    "Seconds from process start to exit with the model of [`crf learn`](training.md#crf-learn), on one sentence and "
    "on ctb's training file. The time of python-crfsuite includes extracting its features in Python."
)


def extract_features(text: str) -> list[list[str]]:
    """Return the feature strings of each character, as CRF++ expands the templates."""
    tokens = ["_B-2", "_B-1", *text, "_B+1", "_B+2"]
    columns = []
    for index, offsets in enumerate(TEMPLATE_OFFSETS):
        windows = zip(*(tokens[2 + offset :][: len(text)] for offset in offsets), strict=True)
        columns.append([f"U{index:02}:" + "/".join(window) for window in windows])
    return [*map(list, zip(*columns, strict=True))]


def score_tags(sentences: Sentences, tag_sequences: Iterable[Sequence[str]]) -> float:
    """Return the word F1 of a BMES tag sequence for each gold sentence."""
    lines = (
        "".join(" " * (tag in "BS") + character for character, tag in zip("".join(words), tags, strict=True))
        for words, tags in zip(sentences, tag_sequences, strict=True)
    )
    return score_words(sentences, [line.split() for line in lines]).f1


def time_crf_learn(train: Sentences, test: Sentences, directory: Path) -> Iterator[Row]:
    """Leaves the tag columns `train` and the last `model` in `directory`."""
    run_in_directory = partial(run_mccws, cwd=directory)
    write_template_file(directory / "template")
    for name, sentences in (("train", train), ("test", test)):
        (directory / "words").write_text("".join(" ".join(words) + "\n" for words in sentences), "utf-8")
        columns = run_in_directory("convert", "--from", "words", "--to", "columns", "words").output
        (directory / name).write_text(columns, "utf-8")
    run_in_directory("crf", "learn", "-m", 1, "template", "test", "model")  # Compiles the kernels.
    for command in ("crf learn", "crf learn -m 60", "crf learn -p 1 -m 60"):
        result = run_in_directory(*command.split(), "-f", MIN_FEATURE_COUNT, "-c", COST, "template", "train", "model")
        tagged_sentences = run_in_directory("crf", "test", "-m", "model", "test").output.strip().split("\n\n")
        f1 = score_tags(test, ([row.split()[-1] for row in sentence.split("\n")] for sentence in tagged_sentences))
        iteration_count, objective = re.findall(r"iter=(\d+) .* obj=(\d+)", result.output)[-1]
        yield f"`mccws {command}`", iteration_count, objective, f1, result.wall_seconds, result.peak_bytes / 1e9


def create_crfsuite_trainer(sentences: Sentences) -> pycrfsuite.Trainer:
    """Return a trainer with the weights that CRF++ has: one per label for each feature that is frequent enough."""
    trainer, features = pycrfsuite.Trainer(verbose=False), [extract_features("".join(words)) for words in sentences]
    counts = Counter(feature for sentence in features for row in sentence for feature in row)
    for sentence, words in zip(features, sentences, strict=True):
        frequent_features = [[feature for feature in row if counts[feature] >= MIN_FEATURE_COUNT] for row in sentence]
        trainer.append(frequent_features, [*"".join(word_to_tags(len(word)) for word in words)])
    trainer.set_params({"c2": 1 / (2 * COST), "feature.possible_states": True, "feature.possible_transitions": True})
    return trainer


def load_crfsuite_tagger(model_path: Path) -> Callable[[str], list[str]]:
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model_path))
    return lambda text: tagger.tag(extract_features(text))


def time_crfsuite(train: Sentences, test: Sentences, model_path: Path, iteration_counts: list[int]) -> Iterator[Row]:
    trainer = create_crfsuite_trainer(train)
    for iteration_count in iteration_counts:
        trainer.set("max_iterations", iteration_count)
        (seconds,) = time_jobs(partial(trainer.train, str(model_path)), round_count=1)
        f1 = score_tags(test, map(load_crfsuite_tagger(model_path), map("".join, test)))
        yield "python-crfsuite", iteration_count, round(trainer.logparser.last_iteration["loss"]), f1, seconds
        if f1 >= TARGET_F1:
            break


def time_tagging(lines: list[str], directory: Path) -> Iterator[Row]:
    def time_command(command: str, *arguments: str) -> float:
        return run_mccws(*command.split(), *arguments, cwd=directory, stdout=subprocess.DEVNULL).wall_seconds

    (directory / "sentence").write_text("\n".join(lines[0]), "utf-8")
    for command in ("crf test", "crf test -v1", "crf test -v2", "crf test -n 3"):
        time_command(command, "-m", "model", "sentence")  # Compiles the kernels.
        yield f"`{command}`", *(time_command(command, "-m", "model", name) for name in ("sentence", "train"))
    for command in ("convert --from columns --to words", "convert --from columns --to columns"):
        yield f"`{command}`", None, time_command(command, "train")
    tag_lines = make_loop(load_crfsuite_tagger(directory / "crfsuite"), lines)
    yield "python-crfsuite, tagging", None, *time_jobs(tag_lines, round_count=1)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "--peer-iterations", type=int, nargs="+", default=[100, 150, 200], help="python-crfsuite's, tried in order"
    )
    arguments = parser.parse_args()
    train, test = (read_sentences(arguments.manifest, split, "ctb") for split in ("train", "test"))
    lines = [*map("".join, train)]
    with TemporaryDirectory() as directory:
        learn_rows = [
            *time_crf_learn(train, test, Path(directory)),
            *time_crfsuite(train, test, Path(directory, "crfsuite"), arguments.peer_iterations),
        ]
        test_header = ("command", "one sentence", f"{sum(map(len, lines)):,} tokens")
        test_table = format_table(test_header, time_tagging(lines, Path(directory)))
    write_section("training.md", "`crf learn`", LEARN_METHOD, format_table(LEARN_HEADER, learn_rows))
    write_section("speed.md", "`crf test`", TEST_METHOD, test_table)


if __name__ == "__main__":
    main()
