"""An append-only array that moves from memory to a temporary file once it is large."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mccws.system.atomic_write import attach_path_to_os_error
from mccws.system.cache_directory import get_cache_directory

_MAX_BYTES_IN_MEMORY = 1 << 24


class SpooledArray:
    """Concatenates `chunks` as `dtype`. The file is unlinked, so it disappears however the process exits."""

    def __init__(self, dtype: type, chunks: Iterable[np.ndarray] = ()) -> None:
        self._dtype, directory = dtype, get_cache_directory()
        self._file = tempfile.SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY, dir=str(directory) if directory else None)  # noqa: SIM115
        for chunk in chunks:
            self.append(chunk)

    def append(self, chunk: np.ndarray) -> None:
        """Append the elements of `chunk`."""
        with attach_path_to_os_error(get_cache_directory() or Path(tempfile.gettempdir())):
            if self._file.tell() + chunk.nbytes > _MAX_BYTES_IN_MEMORY:
                self._file.rollover()  # Before the write, which would otherwise be copied into memory first.
            self._file.write(np.ascontiguousarray(chunk, self._dtype).data)

    def finish(self) -> np.ndarray:
        """Close the file and return the array, memory-mapped if it is large."""
        with self._file as file:
            size = file.tell()
            file.seek(0)
            if size <= _MAX_BYTES_IN_MEMORY:
                return np.frombuffer(bytearray(file.read()), self._dtype)
            return np.asarray(np.memmap(file, self._dtype, "r+"))
