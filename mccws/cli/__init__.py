"""The `mccws` command line, with one module per command. Commands import lazily, so `--help` starts quickly."""

import atexit
import gc
import os
import signal
import sys

import typer
from typer.exceptions import TyperException

from mccws import __version__
from mccws.cli import (
    benchmark,
    compare,
    convert,
    crf,
    discover,
    evaluate,
    fetch,
    inspect,
    keywords,
    score,
    segment,
    tag,
    train,
    warmup,
)
from mccws.cli.options import accept_version_option
from mccws.cli.standard_streams import configure_streams, escape_message, flush_output
from mccws.errors import MccwsError
from mccws.system.atomic_write import remove_temporary_files
from mccws.system.optional_libraries import describe_missing_library, get_missing_library

app = typer.Typer(
    callback=accept_version_option,
    help=f"mccws {__version__}: multi-criteria Chinese word segmentation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    segment.segment,
    compare.compare,
    discover.discover,
    keywords.keywords,
    tag.tag,
    train.train,
    evaluate.evaluate,
    score.score,
    fetch.fetch,
    benchmark.benchmark,
    inspect.inspect,
    convert.convert,
    warmup.warmup,
):
    app.command()(command)
app.add_typer(crf.app, name="crf")


def main() -> None:
    """Run the command in `sys.argv`. An expected error is printed without a traceback, with exit status 1."""
    configure_streams()
    # The only BLAS call, a matrix product at model load, takes less time than starting a thread pool.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Commands allocate millions of small acyclic lists; at the default threshold, GC takes half of the run time.
    gc.set_threshold(500_000)
    atexit.register(_freeze_gc_at_exit)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _handle_sigint)
    try:
        try:
            sys.exit(app(prog_name="mccws", standalone_mode=False) or 0)
        finally:
            flush_output()
    except TyperException as error:
        error.message = escape_message(error.message)  # A usage error quotes arguments, such as file names from a glob.
        error.show()  # type: ignore[attr-defined]
        sys.exit(error.exit_code)
    except typer.Abort:  # typer raises this for an EOFError.
        sys.exit("mccws: unexpected end of file")
    except BrokenPipeError:
        sys.exit(1)
    except (MccwsError, OSError) as error:
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        sys.exit(escape_message(f"mccws: {message}"))
    except ModuleNotFoundError as error:
        sys.exit(f"mccws: {describe_missing_library(get_missing_library(error))}")
    except MemoryError:
        sys.exit("mccws: there is not enough memory for this input")


def _freeze_gc_at_exit() -> None:
    """Skip the final garbage collection of numba's objects, unless triton is loaded: it would report leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def _handle_sigint(signal_number: int, frame: object) -> None:
    """Remove temporary files and terminate by the signal, since numba suppresses or wraps KeyboardInterrupt."""
    remove_temporary_files()
    if os.isatty(2):
        os.write(2, b"\x1b[?25h\n")  # Show the cursor, which a progress bar may have hidden.
    signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)
