"""Train `fast` with one component removed at a time, in results/experiments.md. Run it again to resume."""

from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import compute_mean_score, evaluate_model, train_model
from scripts.measurement.results import format_table, write_section

METHOD = (
    "Test F1 on raw lines of `fast` with one component removed, trained jointly on these six corpora for one epoch "
    "with seed 0. Without markers, each corpus's lexicon still identifies its standard; the mixed model of "
    "[the benchmark](#joint-training) has neither."
)
CORPORA = "pku,ctb,sxu,udc,wtb,zx"
HEADER = ("removed", "mean F1", "mean OOV recall")
ABLATIONS: dict[str, dict[str, object]] = {
    "nothing": {},
    "the criterion vector": {"criterion_vector": False},
    "the markers and the criterion vector": {"markers": False, "criterion_vector": False},
    "bigrams": {"bigram_width": 0},
    "the lexicon": {"lexicon_width": 0},
    "pretrained embeddings": {"vectors": "none"},
    "the CRF, for a softmax": {"crf": False},
}


def main() -> None:
    arguments, rows = create_parser(__doc__, output_directory="runs").parse_args(), []
    selection = ("--manifest", arguments.manifest, "--corpora", CORPORA)
    for label, config in ABLATIONS.items():
        model_directory = arguments.out / f"without-{'-'.join(config) or 'nothing'}"
        train_model(
            model_directory,
            *selection,
            config=config | {"passes": 1, "evaluations": 1, "threads": 1},
        )
        scores = evaluate_model(model_directory, *selection)
        corpus_cells = (f"{metrics['f1']:.1f}" for metrics in scores.values())
        rows.append((label, compute_mean_score(scores), compute_mean_score(scores, "oov_recall"), *corpus_cells))
    write_section("experiments.md", "Ablations", METHOD, format_table((*HEADER, *scores), rows))


if __name__ == "__main__":
    main()
