"""Removes a shared library's file-backed pages from this process's resident set, on Linux."""

import ctypes
import mmap
import re
from functools import cache
from pathlib import Path

# A read-only mapping in /proc/self/smaps with no modified page (of relocations, say) in memory or in swap.
_UNMODIFIED_MAPPING = re.compile(
    rb"^(\w+)-(\w+) r-[x-]p (.*)\n(?:[A-Z].*\n)*?Anonymous: +0 kB\n(?:[A-Z].*\n)*?Swap: +0 kB$", re.MULTILINE
)


def find_unmodified_ranges(smaps: bytes, library_name: str) -> list[tuple[int, int]]:
    """Return the address ranges in `smaps` that are read-only and equal to the contents of the library's file."""
    return [
        (int(start, 16), int(end, 16))
        for start, end, description in _UNMODIFIED_MAPPING.findall(smaps)
        if description.endswith(f"/{library_name}".encode())
    ]


@cache
def _read_unmodified_ranges(library_name: str) -> list[tuple[int, int]]:
    try:
        return find_unmodified_ranges(Path("/proc/self/smaps").read_bytes(), library_name)
    except OSError:
        return []


def release_library_pages(library_name: str) -> None:
    """Unmap the code and constants of the loaded library of that file name. A page is mapped again when it is read.

    A page fault maps an entire folio of the page cache, up to 2 MB, so a few calls can make most of a library resident.
    """
    for start, end in _read_unmodified_ranges(library_name):
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
