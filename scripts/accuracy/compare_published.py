"""Set the test F1 of the bundled model and of the presets beside published figures, in results/accuracy.md.

It copies the F1 from that page's sections, so run `score_bundled`, `score_preset` and `score_bert` first.
"""

from scripts.measurement.results import RESULTS_DIRECTORY, Row, format_table, split_sections, write_section

METHOD = (
    "The first rows are quoted from the papers, and the others from this page. All models use the same training sets, "
    "with these differences: mccws holds out a dev set where a corpus has none, trains on all ten corpora, and has "
    "jieba's dictionary in its lexicon, except under `paper`; it trains as and cityu in Simplified characters and "
    "tests them in Traditional ones, which costs about 0.1; and the papers may use another release of Universal "
    "Dependencies than udc."
)
CORPORA = ("pku", "msr", "as", "cityu", "ctb", "udc")
SECTION_BY_MODEL = {
    **{f"the `{preset}` preset": f"The `{preset}` preset" for preset in ("paper", "fast", "accurate")},
    "the bundled model": "The bundled model",
    "the `bert` preset, on a GPU": "BERT with the default budget",
}
PUBLISHED_ROWS: list[Row] = [
    ("BiLSTM tuned per corpus (Ma et al. 2018)", "96.1", "98.1", "96.2", "97.2", "96.7", "96.9"),
    ("BiLSTM with a dictionary (Zhang et al. 2018)", "96.5", "97.8", "95.9", "96.3", "96.4", None),
    ("BERT, many criteria (MetaSeg, Ke et al. 2021)", "96.9", "98.5", "97.0", "98.2", "97.9", "98.6"),
]


def read_f1_scores(section: str) -> dict[str, float]:
    """Return the F1 of each of `CORPORA` from the table in `section` whose fourth column is F1."""
    rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in section.splitlines())
    return {row[0]: float(row[3]) for row in rows if row[0] in CORPORA}


def main() -> None:
    sections, rows = split_sections((RESULTS_DIRECTORY / "accuracy.md").read_text("utf-8")), [*PUBLISHED_ROWS]
    for model, title in SECTION_BY_MODEL.items():
        scores = read_f1_scores(sections[f"## {title}"])
        rows.append((model, *(f"{scores[corpus]:.1f}" for corpus in CORPORA)))
    write_section("accuracy.md", "Published results", METHOD, format_table(("model", *CORPORA), rows))


if __name__ == "__main__":
    main()
