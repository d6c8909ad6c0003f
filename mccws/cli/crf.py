"""`mccws crf learn` and `mccws crf test`, the equivalents of CRF++'s crf_learn and crf_test."""

import codecs
import sys
import time
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Literal

import typer

from mccws.cli.options import Version, accept_version_option, make_choice_option, print_version
from mccws.cli.standard_streams import print_diagnostic
from mccws.errors import MccwsError
from mccws.system.atomic_write import open_output, write_atomically
from mccws.system.text_files import STANDARD_INPUT, get_display_name

app = typer.Typer(
    help="Train and apply a linear CRF, with the arguments and file formats of CRF++.",
    no_args_is_help=True,
    callback=accept_version_option,
)

Encoding = Annotated[str, typer.Option(help="Encoding of all input and output files.")]

_log = partial(print, flush=True)


@app.command()
def learn(
    template: Annotated[Path, typer.Argument(help="Feature template file.")],
    data: Annotated[Path, typer.Argument(help="Training file: one token per line, with the label in the last column.")],
    model: Annotated[Path, typer.Argument(help="Output model file.")],
    freq: Annotated[
        int, typer.Option("-f", "--freq", min=0, help="Use only features that occur at least N times.")
    ] = 1,
    cost: Annotated[float, typer.Option("-c", "--cost", help="Inverse regularization strength C.")] = 1.0,
    eta: Annotated[
        float, typer.Option("-e", "--eta", help="Convergence tolerance: relative change of the objective.")
    ] = 0.0001,
    maxiter: Annotated[int, typer.Option("-m", "--maxiter", min=1, help="Maximum number of iterations.")] = 10_000,
    thread: Annotated[
        int, typer.Option("-p", "--thread", min=0, max=1024, help="Number of threads; 0 for one per CPU core.")
    ] = 0,
    textmodel: Annotated[bool, typer.Option("-t", "--textmodel", help="Also write MODEL.txt.")] = False,
    algorithm: Annotated[
        Literal["CRF", "CRF-L2", "CRF-L1", "MIRA"],
        make_choice_option("-a", "--algorithm", help="Training algorithm. CRF is the same as CRF-L2."),
    ] = "CRF-L2",
    shrinking_size: Annotated[
        int,
        typer.Option(
            "-H", "--shrinking-size", min=1, help="MIRA skips a sentence after N consecutive correct predictions."
        ),
    ] = 20,
    encoding: Encoding = "utf-8",
    version: Annotated[
        bool, typer.Option("-v", "--version", callback=print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Train a CRF, as crf_learn does. After an interruption, the same command resumes."""
    if not (1e-9 <= cost <= 1e9 and eta > 0):
        raise MccwsError(f"-c must be from 1e-9 to 1e9, and -e above 0; got -c {cost} and -e {eta}")
    output_paths = [model, *[Path(f"{model}.txt")] * textmodel]
    for output_path in output_paths:
        _check_output_path(output_path, [template, data])

    import numpy as np

    from mccws.crfpp.checkpoint import LearnCheckpoint, get_checkpoint_path
    from mccws.crfpp.corpus import TrainingFile
    from mccws.crfpp.likelihood import fit_likelihood
    from mccws.crfpp.mira import fit_mira
    from mccws.crfpp.text_model import format_model
    from mccws.system.parallel import count_cores

    start_time, threads = time.perf_counter(), thread or count_cores()
    corpus = TrainingFile(template, data, encoding, freq)
    for line_number in corpus.skipped_template_lines:
        print_diagnostic(
            f"mccws: {get_display_name(template)}:{line_number}: skipped; a template starts with uppercase U or B"
        )
    summary = {
        "Number of sentences": corpus.sentences,
        "Number of features": corpus.weights,
        "Number of thread(s)": 1 if algorithm == "MIRA" else threads,
        "Freq": freq,
        "eta": f"{eta:.5f}",
        "C": f"{cost:.5f}",
        "shrinking size": shrinking_size,
    }
    _log("\n".join(f"{name + ':':<21}{value}" for name, value in summary.items()))
    options = ("CRF-L2" if algorithm == "CRF" else algorithm, cost, eta, maxiter, shrinking_size)
    checkpoint = LearnCheckpoint(
        get_checkpoint_path(model),
        partial(corpus.compute_fingerprint, options),
        lambda message: print_diagnostic(f"mccws: {message}"),
    )
    if algorithm == "MIRA":
        weights = fit_mira(
            corpus, cost=cost, shrinking_size=shrinking_size, iterations=maxiter, log=_log, checkpoint=checkpoint
        )
    else:
        weights = fit_likelihood(
            corpus,
            l1=algorithm == "CRF-L1",
            cost=cost,
            eta=eta,
            iterations=maxiter,
            threads=threads,
            log=_log,
            checkpoint=checkpoint,
        )
    if not all(np.isfinite(table).all() for table in weights):
        raise MccwsError(f"training diverged with -c {cost}; use a lower value")
    content = format_model(corpus.model(weights)).encode(encoding)
    for output_path in output_paths:
        write_atomically(output_path, content)
    checkpoint.remove()
    _log(f"\nDone!{time.perf_counter() - start_time:.2f} s\n")


@app.command()
def test(
    model: Annotated[Path, typer.Option("-m", "--model", help="Model file from `crf learn`, or a CRF++ text model.")],
    files: Annotated[
        list[Path] | None, typer.Argument(help="Files with one token per line. Default: standard input.")
    ] = None,
    verbose: Annotated[
        int,
        typer.Option(
            "-v", "--verbose", min=0, help="1 adds the predicted label's marginal probability; 2 adds every label's."
        ),
    ] = 0,
    nbest: Annotated[
        int, typer.Option("-n", "--nbest", min=0, max=10_000, help="Print the N best label sequences.")
    ] = 0,
    cost_factor: Annotated[
        float, typer.Option("-c", "--cost-factor", help="Factor by which all weights are multiplied.")
    ] = 1.0,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="Output file. Default: standard output.")
    ] = None,
    encoding: Encoding = "utf-8",
    version: Version = False,
) -> None:
    """Label tokens, as crf_test does."""
    if not 0 < cost_factor <= 1000:
        raise MccwsError(f"-c must be above 0, and at most 1000; got {cost_factor}")
    if output:
        _check_output_path(output, [model, *(files or ())])

    from mccws.crfpp.data import Sentence, group_into_blocks, read_data_file
    from mccws.crfpp.tagging import ColumnTagger, looks_like_sentences
    from mccws.crfpp.text_model import read_model

    tagger = ColumnTagger(read_model(model, encoding), verbosity=verbose, n_best=nbest, cost_factor=cost_factor)

    def read_validated_sentences(path: Path) -> Iterator[Sentence]:
        sentences = read_data_file(path, encoding)
        head = [*islice(sentences, 1 if path == STANDARD_INPUT else 20)]
        if is_raw_text := looks_like_sentences(head):
            print_diagnostic(
                f"mccws: {get_display_name(path)} seems to hold plain sentences, and each line is read as one token. "
                "`mccws convert --from raw --to columns` puts a character on each line"
            )
        return (
            tagger.check(sentence, get_display_name(path), require_equal_columns=not is_raw_text)
            for sentence in chain(head, sentences)
        )

    encoder = codecs.getincrementalencoder(encoding)()
    with open_output(output) if output else nullcontext(sys.stdout.buffer) as output_file:
        for path in files or [STANDARD_INPUT]:
            # A process writing to the pipe may wait for each result before it sends the next sentence.
            is_pipe = path == STANDARD_INPUT and sys.stdin is not None and not sys.stdin.seekable()
            block_size = 1 if is_pipe else 40_000 // len(tagger.labels)
            for block in group_into_blocks(read_validated_sentences(path), block_size):
                output_file.write(encoder.encode(tagger.format_block(block)))
                output_file.flush()


def _check_output_path(output_path: Path, input_paths: list[Path]) -> None:
    if output_path.is_dir():
        raise MccwsError(f"{output_path}: the output path is a directory; specify a file")
    if output_path.is_file() and any(path.exists() and output_path.samefile(path) for path in input_paths):
        raise MccwsError(f"{output_path}: the output file is also an input, and would be overwritten")
