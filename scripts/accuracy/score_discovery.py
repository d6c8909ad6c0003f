"""Measure what `mccws discover` gains, and compare it with distillation, in results/adaptation.md.

`domains/`, `medical/` and `pud/` must be in the manifest's directory.
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import mccws
from mccws.evaluation.scores import score_words
from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import train_model
from scripts.measurement.corpora import DOMAIN_SPLITS, Sentences, list_corpora, read_sentences, write_auxiliary_manifest
from scripts.measurement.results import Row, format_config, format_table, write_section
from scripts.measurement.scores import compute_error_reduction, score_segmenter
from scripts.measurement.unseen_domains import prepare_unseen_domains

METHOD = (
    "**`discover` reads the unlabeled test lines that are then segmented**, with default options; no model is trained "
    "on its output. `ctb` is the default criterion. zx in the first rows is segmented by a `fast` model of the other "
    "nine corpora, trained for one epoch, and all other text by the bundled model. The coefficients are fitted on the "
    "training text of medical and zx, and the dev text of ctb, cnc, pku and sxu."
)
HEADER = ("text", "criterion", "lines", "discovered words", "F1 before", "F1 after", "error reduction, %")
DOMAIN_METHOD = (
    "The bundled model under `ctb`, on [other domains](accuracy.md#other-domains), given their unlabeled lines. "
    "Distillation is `mccws train --from bundled --corpora ctb` with `teacher: bundled`, those lines as `raw_text`, "
    "and {config}; it keeps the bundled weights unless they are beaten on ctb's dev set. No coefficient is fitted on "
    "these lines, but they were used to choose the margin and the candidates."
)
DISTILLATION_CONFIG = {"passes": 0.5, "raw_text_ratio": 0.5}
CONDITIONS = ("before", "`discover`", "distillation")


def compare_with_distillation(manifest: Path, output_directory: Path) -> Iterator[Row]:
    domain_manifest, bundled = write_auxiliary_manifest(manifest.parent, output_directory), mccws.load()
    for corpus, split in DOMAIN_SPLITS.items():
        sentences = read_sentences(domain_manifest, split, corpus)
        lines, model_directory = [*map("".join, sentences)], output_directory / f"distilled-on-{corpus}"
        (raw_path := output_directory / f"{corpus}.txt").write_text("\n".join(lines), "utf-8")
        config = DISTILLATION_CONFIG | {"teacher": "bundled", "raw_text": raw_path.name}
        train_model(model_directory, "--from", "bundled", "--manifest", manifest, "--corpora", "ctb", config=config)
        segmenters = bundled, bundled.with_dictionary(mccws.discover(lines)), mccws.load(model_directory)
        scores = [score_words(sentences, segmenter.cut_many(lines, "ctb")) for segmenter in segmenters]
        yield corpus, *(score.f1 for score in scores), *(score.crossing_rate for score in scores)


def score_discovery(segmenter: mccws.Segmenter, corpus: str, criterion: str, sentences: Sentences) -> Row:
    entries = mccws.discover(["\n".join(map("".join, sentences))], criterion, segmenter=segmenter)
    before = score_segmenter(segmenter, sentences, criterion)
    after = score_segmenter(segmenter.with_dictionary(entries), sentences, criterion)
    return corpus, criterion, len(sentences), len(entries), before, after, compute_error_reduction(before, after)


def main() -> None:
    parser = create_parser(__doc__, output_directory="runs")
    parser.add_argument("--dev", action="store_true", help="score the dev sets, and only print the table")
    arguments = parser.parse_args()
    split, unseen_rows = "dev" if arguments.dev else "test", []
    for corpus, (segmenter, manifest) in prepare_unseen_domains(arguments.manifest, arguments.out).items():
        sentences = read_sentences(manifest, split, corpus)
        unseen_rows.append(score_discovery(segmenter, corpus, "ctb", sentences))
        if len(sentences) > 1000:
            unseen_rows.append(score_discovery(segmenter, corpus, "ctb", sentences[:1000]))
        unseen_rows.append(score_discovery(segmenter, corpus, "pku", sentences))
    rows = [
        score_discovery(mccws.load(), corpus, corpus, read_sentences(arguments.manifest, split, corpus))
        for corpus in list_corpora(arguments.manifest)
    ]
    means = (mean(row[HEADER.index(column)] for row in rows) for column in ("F1 before", "F1 after"))
    table = format_table(HEADER, [*unseen_rows, *rows, ("mean of the ten", None, None, None, *means)])
    if arguments.dev:
        print(table)
    else:
        write_section("adaptation.md", "Word discovery", METHOD, table)
        method = DOMAIN_METHOD.format(config=format_config(DISTILLATION_CONFIG))
        header = ("text", *(f"{metric}, {condition}" for metric in ("F1", "crossing") for condition in CONDITIONS))
        table = format_table(header, compare_with_distillation(arguments.manifest, arguments.out))
        write_section("adaptation.md", "Word discovery or distillation", method, table)


if __name__ == "__main__":
    main()
