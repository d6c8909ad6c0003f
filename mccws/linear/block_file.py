"""Stores blocks of feature rows in a temporary file, since they take four bytes per template for each token."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mccws.system.atomic_write import attach_path_to_os_error
from mccws.system.cache_directory import get_cache_directory

_MAX_BYTES_IN_MEMORY = 1 << 27


class BlockFile:
    """A thread-safe list of int32 arrays. Indexing reads a copy: a memory map's pages would count as resident."""

    def __init__(self) -> None:
        self._directory = get_cache_directory() or Path(tempfile.gettempdir())
        self._file = tempfile.SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY, dir=str(self._directory))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._offsets, self._shapes = [0], list[tuple[int, ...]]()

    def __len__(self) -> int:
        return len(self._shapes)

    def __iter__(self) -> Iterator[np.ndarray]:
        return map(self.__getitem__, range(len(self)))

    def append(self, block: np.ndarray) -> None:
        """Add `block` at the end."""
        self._shapes.append(block.shape)
        self._offsets.append(self._offsets[-1] + block.nbytes)
        self[len(self) - 1] = block

    def __setitem__(self, index: int, block: np.ndarray) -> None:
        with self._lock, attach_path_to_os_error(self._directory):
            self._file.seek(self._offsets[index])
            self._file.write(block.data)
            self._file.flush()

    def __getitem__(self, index: int) -> np.ndarray:
        block = np.empty(self._shapes[index], np.int32)
        with self._lock:
            self._file.seek(self._offsets[index])
            self._file.readinto(block.data)
        return block
