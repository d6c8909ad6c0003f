"""`mccws evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mccws.cli.options import Corpora, Json, ModelDirectory, make_choice_option, make_text_option
from mccws.cli.standard_streams import print_diagnostic
from mccws.cli.tables import print_scores, print_table
from mccws.system.escaping import format_json


def evaluate(
    model: ModelDirectory = None,
    manifest: Annotated[
        Path | None, typer.Option(help="Manifest file, or `sample`. Default: the one that the model was trained on.")
    ] = None,
    corpora: Corpora = None,
    criterion: Annotated[
        str | None, make_text_option(help="Criterion for every corpus. Default: the one with the corpus's name.")
    ] = None,
    dev: Annotated[bool, typer.Option("--dev", help="Score the dev sets instead of the test sets.")] = False,
    protocol: Annotated[
        Literal["raw", "paper"] | None, make_choice_option(help="Corpus preprocessing. Default: the model's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Compute a model's precision, recall and F1 on the test set of each corpus."""
    from mccws.api import evaluation

    results = evaluation.evaluate(
        model,
        manifest,
        corpora=corpora,
        criterion=criterion,
        dev=dev,
        protocol=protocol,
        log=print_diagnostic,
    )
    if as_json:
        print(format_json(results))
    elif any("types" in scores for scores in results.values()):
        for name, scores in results.items():
            rows = [
                (label, row["precision"], row["recall"], row["f1"], row["support"])
                for label, row in (*scores["types"].items(), ("micro average", scores))
            ]
            print_table(name, ("", "precision", "recall", "F1", "support"), rows)
    else:
        print_scores(results)
