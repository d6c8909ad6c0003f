"""Builds a job from the public calls of mccws. As a program, it runs jobs for another process, with any release."""

import gc
import pickle
import sys
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import mccws


def make_job(
    method: str, texts: Sequence[str], options: Mapping[str, Any], dictionary: tuple[str, Any] | None
) -> Callable[[], object]:
    """Return a job that calls the bundled segmenter's `method` on `texts`. `dictionary` is a path and its format."""
    segmenter = mccws.load()
    if dictionary:
        load_dictionary = partial(segmenter.with_dictionary, dictionary[0], format=dictionary[1])
        if method == "with_dictionary":
            return load_dictionary
        segmenter = load_dictionary()
    function = partial(getattr(segmenter, method), **options) if options else getattr(segmenter, method)
    function(texts[:1] if method == "cut_many" else "预热")
    return partial(function, texts) if method == "cut_many" else lambda: deque(map(function, texts), 0)


def serve_jobs() -> None:
    """Read pickles from standard input: the arguments of `make_job`, or None to run that job. Acknowledge each."""
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        result = None
        if arguments := pickle.load(sys.stdin.buffer):
            job = make_job(*arguments)
            gc.freeze()
        else:
            result = job()
        print(mccws.__version__, flush=True)
        del result  # Deallocation is not timed.


if __name__ == "__main__":
    serve_jobs()
