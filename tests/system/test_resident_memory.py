"""Releasing LLVM's pages lowers the resident set, and LLVM still works."""

import re
import sys
from pathlib import Path

import numba
import pytest

from mccws.system.resident_memory import find_unmodified_ranges, release_library_pages


def get_file_backed_kib():
    return int(re.search(r"RssFile:\s+(\d+)", Path("/proc/self/status").read_text())[1])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_compiler_works_after_its_pages_are_released():
    for increment in (1, 2):
        assert numba.njit(lambda value, increment: value + increment)(1, increment) == 1 + increment
        before = get_file_backed_kib()
        release_library_pages("libllvmlite.so")
        assert get_file_backed_kib() < before - 10_000


@pytest.mark.parametrize(
    ("permissions", "name", "anonymous_kib", "swap_kib", "is_released"),
    [
        ("r-xp", "liba.so", 0, 0, True),
        ("r--p", "liba.so", 0, 0, True),
        ("r--p", "liba.so", 40, 0, False),
        ("r--p", "liba.so", 0, 40, False),
        ("rw-p", "liba.so", 0, 0, False),
        ("r-xp", "libb.so", 0, 0, False),
    ],
)
def test_only_pages_that_the_file_can_restore_are_released(permissions, name, anonymous_kib, swap_kib, is_released):
    template = "{} {} 00000000 08:01 7  /lib/{}\nRss:  8 kB\nAnonymous:  {} kB\nLazyFree:  0 kB\nSwap:  {} kB\nSwapPss:  0 kB\n"
    smaps = template.format("a000-b000", permissions, name, anonymous_kib, swap_kib)
    smaps += template.format("b000-c000", "r-xp", "liba.so", 0, 0)
    assert find_unmodified_ranges(smaps.encode(), "liba.so") == [(0xA000, 0xB000)] * is_released + [(0xB000, 0xC000)]
