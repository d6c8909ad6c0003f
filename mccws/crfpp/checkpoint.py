"""The checkpoint of `crf learn`: a file beside the model, saved periodically and deleted when training finishes."""

import glob
import time
import zipfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mccws.system.atomic_write import is_stream, open_output, remove_stale_temporary_files

SAVE_INTERVAL_SECONDS = 30.0
_MAX_SAVING_FRACTION = 0.05  # Of elapsed time. A large model is therefore saved less often.


class LearnCheckpoint:
    """The checkpoint at `path`, or none if `path` is None.

    It resumes only a run with the same `compute_fingerprint()`, which is not called until a file is read or written.
    `warn` receives messages for the user.
    """

    def __init__(self, path: Path | None, compute_fingerprint: Callable[[], str], warn: Callable[[str], None]) -> None:
        self._path, self._compute_fingerprint, self._warn = path, compute_fingerprint, warn
        self._next_save_time = time.monotonic() + SAVE_INTERVAL_SECONDS

    @cached_property
    def _fingerprint(self) -> str:
        return self._compute_fingerprint()

    def load(self) -> dict[str, np.ndarray]:
        """Return the saved state, or an empty dict if there is no valid checkpoint of this run."""
        if not self._path or not self._path.exists():
            return {}
        try:
            with zipfile.ZipFile(self._path) as archive:
                is_intact = archive.testzip() is None
            with np.load(self._path, allow_pickle=False) as arrays:
                state = dict(arrays) if is_intact else {}
            fingerprint, iteration = str(state.pop("fingerprint")), int(state["iteration"])
        except (zipfile.BadZipFile, OSError, EOFError, ValueError, KeyError, RuntimeError):
            self._warn(f"{self._path}: the checkpoint is corrupt; training from the start")
            return {}
        if fingerprint != self._fingerprint:
            self._warn(f"{self._path}: the checkpoint is for other data, templates or options; training from the start")
            return {}
        self._warn(f"{self._path}: resuming after iter={iteration}")
        return state

    def save_if_due(self, iteration: int, **state: Any) -> None:
        """Atomically write the arrays and numbers in `state`, unless the last save or the start was too recent."""
        if not self._path or (start_time := time.monotonic()) < self._next_save_time:
            return
        self._remove_temporary_files(self._path)
        with open_output(self._path) as file:
            np.savez(file, fingerprint=self._fingerprint, iteration=iteration, **state)
        duration = time.monotonic() - start_time
        self._next_save_time = start_time + max(SAVE_INTERVAL_SECONDS, duration / _MAX_SAVING_FRACTION)

    def remove(self) -> None:
        """Delete the checkpoint, and any temporary file of a killed save."""
        if self._path:
            self._path.unlink(missing_ok=True)
            self._remove_temporary_files(self._path)

    @staticmethod
    def _remove_temporary_files(path: Path) -> None:
        remove_stale_temporary_files(path.parent, glob.escape(path.name))


def get_checkpoint_path(model_path: Path) -> Path | None:
    """Return the path of the checkpoint for `model_path`, or None if that is a stream, such as /dev/stdout."""
    return None if is_stream(model_path) else Path(f"{model_path}.checkpoint.npz")
