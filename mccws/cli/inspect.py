"""`mccws inspect`."""

from pathlib import Path
from typing import Annotated

import typer

from mccws.cli.options import Corpora, Json, ModelDirectory
from mccws.cli.tables import print_table
from mccws.errors import MccwsError
from mccws.system.atomic_write import write_atomically
from mccws.system.escaping import format_json


def inspect(
    model: ModelDirectory = None,
    plot: Annotated[
        Path | None, typer.Option(help="Write a t-SNE plot of the marker embeddings to this .svg file.")
    ] = None,
    manifest: Annotated[
        Path | None, typer.Option(help="Inspect the corpora of this manifest instead of a model.")
    ] = None,
    corpora: Corpora = None,
    top: Annotated[int, typer.Option(min=0, help="List the N most inconsistently segmented strings per corpus.")] = 10,
    as_json: Json = False,
) -> None:
    """Print a model's transition scores and marker similarities, or statistics of a manifest's corpora."""
    if not (manifest or corpora):
        _inspect_model(model, plot, as_json)
    elif model or plot:
        raise MccwsError("--model and --plot cannot be combined with --manifest or --corpora")
    else:
        _inspect_corpora(manifest, corpora, top, as_json)


def _inspect_model(model_directory: Path | None, plot: Path | None, as_json: bool) -> None:
    import numpy as np

    from mccws.experiments.markers import compute_marker_embeddings
    from mccws.model.default_model import find_default_directory
    from mccws.model.serialization import load_model

    if plot and plot.suffix.lower() != ".svg":
        raise MccwsError(f"--plot must be a file name that ends in .svg, got {plot}")
    model = load_model(model_directory or find_default_directory())
    embeddings = compute_marker_embeddings(model)
    if plot:
        from mccws.experiments.plots import plot_markers

        write_atomically(plot, plot_markers(model.criteria, embeddings))
    transitions = np.where(
        model.tag_set.allowed_transitions, model.weights["transitions"].astype(object), np.array(None)
    )
    tables = {
        "transitions": (
            "Transition scores, from row to column; - is not allowed",
            model.tag_set.names,
            transitions.tolist(),
        ),
        "similarity": (
            "Cosine similarity of the marker embeddings",
            model.criteria,
            (embeddings @ embeddings.T).tolist(),
        ),
    }
    if as_json:
        matrices = {
            key: {name: dict(zip(names, row, strict=True)) for name, row in zip(names, rows, strict=True)}
            for key, (_, names, rows) in tables.items()
        }
        print(format_json(matrices))
    else:
        for title, names, rows in tables.values():
            print_table(title, ("", *names), [(name, *row) for name, row in zip(names, rows, strict=True)])


def _inspect_corpora(manifest: Path | None, corpora: str | None, top: int, as_json: bool) -> None:
    from mccws.corpora.manifest import read_manifest
    from mccws.corpora.registry import Registry
    from mccws.experiments.corpus_audit import MIN_SHARED_LENGTH, audit_corpora

    registry = Registry(read_manifest(manifest))
    audits = audit_corpora(registry, registry.manifest.select(corpora), top)
    if as_json:
        print(format_json(audits))
        return
    print_table(
        "Training set sizes and test set OOV rates",
        ("corpus", "sentences", "words", "characters", "word types", "test words", "OOV rate"),
        [
            (
                name,
                audit["sentences"],
                audit["words"],
                audit["characters"],
                audit["word_types"],
                audit["test_words"],
                audit["oov_rate"],
            )
            for name, audit in audits.items()
        ],
    )
    print_table(
        f"Test sentences of {MIN_SHARED_LENGTH} characters or more that occur in a training set",
        ("test set", "training set", "sentences", "first test location", "training location"),
        [(name, *shared.values()) for name, audit in audits.items() for shared in audit["shared"]],
    )
    for name, audit in audits.items():
        rows = [
            ("" if index else "".join(variant["words"]), "|".join(variant["words"]), variant["count"], variant["place"])
            for variants in audit["inconsistent"]
            for index, variant in enumerate(variants)
        ]
        if rows:
            print_table(
                f"Inconsistently segmented strings in {name}",
                ("string", "segmentation", "count", "first location"),
                rows,
            )
