"""Score the bundled tagger's recipe on held-out text, beside jieba, in results/tagging.md.

The manifest's directory also holds pku/199801.pos.txt.gz, raw/ and lexicons/.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path

import jieba.posseg
import yaml

import mccws
from mccws.evaluation.span_scores import SpanScores, score_spans
from mccws.runtime.word_tagging.decoding import compile_word_tagger
from mccws.runtime.word_tagging.model import NAME_TAG_SET, PARTS_OF_SPEECH
from mccws.training.word_tagging.projection import join_names
from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import train_model
from scripts.measurement.corpora import DAILY_ENTRY
from scripts.measurement.results import format_table, write_section
from scripts.models.build_bundled import STUDENT_CONFIG
from scripts.models.build_tagger import read_daily, train_tagger

type Pairs = Iterable[tuple[str, str]]

METHOD = (
    "The last tenth of the People's Daily of January 1998 (Peking University and Fujitsu), {word_count:,} words, from "
    "raw lines. A word is correct if both its span and its tag are. The tagger is trained by the bundled recipe on the "
    "other nine tenths, and its settings were chosen on the ninth. The segmenter has the bundled model's architecture "
    "and corpora, without that tenth in pku or its lexicon; it has no teacher and the default epochs, so it is weaker "
    "than the bundled one. Both read jieba's dictionary, which may itself be derived from this newspaper, and jieba's "
    "flags are mapped to the corpus's tags.\n\n"
    "The corpus splits names. The second table joins each person's name, and each bracketed place or organization."
)
_TAG_BY_FLAG = (
    {tag.lower(): tag for tag in PARTS_OF_SPEECH}
    | {"x": "w", "eng": "nx", "nrt": "nr", "nrfg": "nr", "mq": "m", "g": "Ng", "zg": "z"}
    | dict.fromkeys(("uj", "ul", "uv", "ud", "uz", "ug"), "u")
)


def train_segmenter(manifest: Path, output_directory: Path) -> Path:
    """Train the bundled architecture with the first nine tenths of the People's Daily in place of pku."""
    directory, corpora = manifest.parent.absolute(), yaml.safe_load(manifest.read_bytes())["corpora"]
    output_directory.mkdir(parents=True, exist_ok=True)
    held_out = output_directory / "held-out.yaml"
    held_out.write_text(json.dumps({"folder": str(directory), "corpora": corpora | {"pku": DAILY_ENTRY}}))
    config = {key: value for key, value in STUDENT_CONFIG.items() if key not in ("passes", "raw_text_ratio")}
    model_directory = output_directory / "held-out-segmenter"
    train_model(model_directory, "--manifest", held_out, config=config | {"word_lists": str(directory / "lexicons")})
    return model_directory


def score_pairs(gold: Sequence[Pairs], tag_text: Callable[[str], Pairs]) -> SpanScores:
    """Score the (word, tag) pairs that `tag_text` gives for the text of each `gold` sentence."""
    words, tags = zip(*(zip(*pairs, strict=True) for pairs in gold), strict=True)
    predicted = []
    for pairs in ([*tag_text("".join(sentence))] for sentence in words):
        ends = accumulate(len(word) for word, _ in pairs)
        predicted.append(
            [mccws.Span(word, end - len(word), end, tag, 1) for (word, tag), end in zip(pairs, ends, strict=True)]
        )
    return score_spans(words, tags, predicted)


@cache
def tag_with_jieba(text: str) -> Pairs:
    return [(word, _TAG_BY_FLAG.get(flag, flag)) for word, flag in jieba.posseg.cut(text)]


def main() -> None:
    parser = create_parser(__doc__, output_directory="runs")
    parser.add_argument("--segmenter", type=Path, help="the held-out segmenter of an earlier run")
    arguments = parser.parse_args()
    directory = arguments.manifest.parent
    segmenter = mccws.load(arguments.segmenter or train_segmenter(arguments.manifest, arguments.out))
    sentences = read_daily(directory / str(DAILY_ENTRY["train"]))
    train_count = len(sentences) - round(len(sentences) / 10)
    model = train_tagger(sentences[:train_count], segmenter, directory / "raw")
    tagger, test = mccws.WordTagger(segmenter, compile_word_tagger(model)), sentences[train_count:]
    gold = [[*zip(sentence.words, sentence.labels or (), strict=True)] for sentence in test]
    gold_words = {"".join(sentence.words): sentence.words for sentence in test}

    def tag_words(words: list[str]) -> Pairs:
        return zip(words, tagger.tag_words(words), strict=True)

    def make_word_row(name: str, tag_text: Callable[[str], Pairs]) -> tuple[str, float, float]:
        untagged = [[(word, "w") for word, _ in pairs] for pairs in gold]
        word_scores = score_pairs(untagged, lambda text: ((word, "w") for word, _ in tag_text(text)))
        return name, word_scores.micro.f1, score_pairs(gold, tag_text).micro.f1

    def make_name_row(name: str, tag_text: Callable[[str], Pairs]) -> tuple[object, ...]:
        micro, types = score_pairs([[*join_names(sentence)] for sentence in test], tag_text)
        return name, micro.f1, *(types[label].f1 for label in NAME_TAG_SET.labels)

    word_rows = [
        make_word_row('`tag_words` of `cut(text, "pku")`', lambda text: tag_words(segmenter.cut(text, "pku"))),
        make_word_row("`tag_words` of the gold words", lambda text: tag_words(gold_words[text])),
        make_word_row("jieba 0.42.1", tag_with_jieba),
    ]
    name_rows = [
        make_name_row(
            f'`tag(text, "{name}")`',
            lambda text, name=name: ((span.text, span.label) for span in tagger.tag(text, name)),  # type: ignore[misc]
        )
        for name in ("pku", "ctb")
    ]
    write_section(
        "tagging.md",
        "The bundled tagger",
        METHOD.format(word_count=sum(map(len, gold))),
        format_table(("the corpus's words", "word F1", "word and tag F1"), word_rows),
        format_table(
            ("whole names", "word and tag F1", *(f"`{label}` F1" for label in NAME_TAG_SET.labels)),
            [*name_rows, make_name_row("jieba 0.42.1", tag_with_jieba)],
        ),
    )


if __name__ == "__main__":
    main()
