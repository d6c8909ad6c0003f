"""`mccws score`."""

from pathlib import Path
from typing import Annotated

import typer

from mccws.cli.options import Encoding, Json
from mccws.cli.tables import print_scores
from mccws.errors import MccwsError
from mccws.system.escaping import escape_controls, format_json


def score(
    gold: Annotated[Path, typer.Argument(help="Gold file: one sentence per line, with spaces between words.")],
    predicted: Annotated[Path, typer.Argument(help="Predicted segmentation of the same text; - for standard input.")],
    words: Annotated[
        Path | None, typer.Option(help="Training vocabulary that defines OOV: a word list or a segmented file.")
    ] = None,
    encoding: Encoding = "utf-8",
    predicted_encoding: Annotated[str | None, typer.Option(help="Encoding of PREDICTED. Default: --encoding.")] = None,
    as_json: Json = False,
    bakeoff: Annotated[bool, typer.Option("--bakeoff", help="Print the SIGHAN bakeoff's summary block.")] = False,
    no_check_format: Annotated[
        bool, typer.Option("--no-check-format", help="Skip the plausibility check of GOLD and --words.")
    ] = False,
) -> None:
    """Score any tool's segmentation against a gold file."""
    from mccws.corpora.formats.readers import read_sentences
    from mccws.evaluation.bakeoff import format_bakeoff_summary
    from mccws.evaluation.file_pairs import read_file_pair
    from mccws.evaluation.scores import score_words

    if as_json and bakeoff:
        raise MccwsError("--json and --bakeoff are mutually exclusive")
    rows = read_sentences(words, "words", encoding, check_format=not no_check_format) if words else ()
    vocabulary = {word for _, sentence in rows for word in sentence} if words else None
    gold_sentences, predicted_sentences = read_file_pair(
        gold, predicted, encoding, predicted_encoding or encoding, check_format=not no_check_format
    )
    scores = score_words(gold_sentences, predicted_sentences, vocabulary)
    if bakeoff:
        print(format_bakeoff_summary(escape_controls(str(predicted)), gold_sentences, predicted_sentences, scores))
    elif as_json:
        print(format_json(scores._asdict()))
    else:
        print_scores({predicted.name: scores._asdict()})
