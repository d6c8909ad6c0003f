"""The kernel cache never serves stale machine code, and is read even where it cannot be written."""

import errno
import importlib
import platform
import shutil
import sys
import tempfile
from pathlib import Path

import numba
import numpy as np
import pytest

import mccws
from mccws.jit import cache
from mccws.jit.cache import _describe_types
from mccws.jit.fingerprint import fingerprint_code
from mccws.jit.targets import find_fastest_target, list_targets
from mccws.system import cache_directory

KERNEL = """
from mccws.jit.decorators import jit_entry_point
from mccws.probe_constants import OFFSET
from mccws.probe_callee import scale

@jit_entry_point
def compute(value):
    return scale(value) + OFFSET + 100
"""
CALLEE = (
    "from mccws.jit.decorators import jit_no_refcount\n\n@jit_no_refcount\ndef scale(value):\n    return 2 * value\n"
)
SOURCES = {"probe/nested/kernel.py": KERNEL, "probe_callee.py": CALLEE, "probe_constants.py": "OFFSET = 10\n"}


def unload_probe():
    for name in [name for name in sys.modules if name.startswith("mccws.probe")]:
        del sys.modules[name]


@pytest.fixture
def import_kernel(write, tmp_path, monkeypatch):
    """Reimport a kernel, as a new process would, from sources that extend the package."""
    for name, source in SOURCES.items():
        write(name, source)
    monkeypatch.setattr(mccws, "__path__", [*mccws.__path__, str(tmp_path)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("MCCWS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def reimport_kernel():
        unload_probe()
        importlib.invalidate_caches()
        cache_directory.get_cache_directory.cache_clear()
        return importlib.import_module("mccws.probe.nested.kernel").compute

    yield reimport_kernel
    unload_probe()
    cache_directory.get_cache_directory.cache_clear()


def call_kernel(kernel):
    """Return the result, and whether the machine code came from the cache."""
    return kernel(1), bool(kernel.stats.cache_hits)


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("probe/nested/kernel.py", "100", "200", 212),
        ("probe_callee.py", "2 *", "3 *", 113),
        ("probe_constants.py", "10", "20", 122),
    ],
)
def test_an_edit_between_import_and_first_call(import_kernel, write, name, old, new, expected):
    kernel = import_kernel()
    write(name, SOURCES[name].replace(old, new))
    assert call_kernel(kernel) == (112, False)
    assert call_kernel(import_kernel()) == (expected, False)
    assert call_kernel(import_kernel()) == (expected, True)


def test_a_comment_does_not_invalidate(import_kernel, write):
    assert call_kernel(import_kernel()) == (112, False)
    for name, source in SOURCES.items():
        write(name, "# A comment.\n" + source.replace("    return", "    # Another.\n    return"))
    assert call_kernel(import_kernel()) == (112, True)


def test_a_full_disk_costs_only_the_compile_time(import_kernel, monkeypatch):
    def reject_write(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("mccws.jit.cache.write_atomically", reject_write)
    assert [call_kernel(import_kernel()) for _ in range(2)] == [(112, False)] * 2


@pytest.mark.skipif(sys.platform == "win32", reason="the fallback directory is named after the user ID")
def test_a_read_only_cache_is_used_before_the_fallback(import_kernel, tmp_path, monkeypatch):
    def reject_write(**options):
        raise PermissionError  # Permission bits would not stop root.

    call_kernel(import_kernel())
    (path,) = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    relative_path = path.relative_to(tmp_path / "cache")
    monkeypatch.setattr(tempfile, "TemporaryFile", reject_write)
    assert call_kernel(import_kernel()) == (112, True)
    fallback = cache_directory.get_cache_directory()
    assert fallback != tmp_path / "cache" and cache_directory.find_cached_file(relative_path) == path

    content = path.read_bytes()
    path.write_bytes(content[:100])
    assert [call_kernel(import_kernel()) for _ in range(2)] == [(112, False), (112, True)]
    path.unlink()
    assert cache_directory.find_cached_file(relative_path) == fallback / relative_path
    assert cache_directory.find_cached_file(Path("missing")) is None

    path.write_bytes(content)
    shutil.rmtree(fallback)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    assert call_kernel(import_kernel()) == (112, True) and cache_directory.get_cache_directory() is None


def test_renaming_a_struct_ref_type_changes_the_key():
    """A cached kernel is unpickled with its argument types, so a stale class name would fail to load."""
    old_type, new_type = (
        type(name, (numba.types.StructRef,), {})([("content", numba.int64)]) for name in ("Old", "New")
    )
    assert _describe_types(old_type) != _describe_types(new_type)


@pytest.fixture
def precompile(import_kernel, tmp_path, monkeypatch):
    """Move the kernel's machine code to a wheel's directory for this CPU's target, and empty the cache."""
    monkeypatch.setattr(cache, "PRECOMPILED_DIRECTORY", tmp_path / "precompiled")
    kernel = import_kernel()
    call_kernel(kernel)
    (signature,), target = kernel.signatures, find_fastest_target(kernel.targetctx.codegen().magic_tuple()[2])
    path = tmp_path / "precompiled" / target.name / kernel._cache.get_filename(signature)
    cache.write_kernel(path, kernel.overloads[signature])
    shutil.rmtree(tmp_path / "cache")
    return path


def test_a_precompiled_kernel_needs_no_cache_and_survives_patch_releases(
    precompile, import_kernel, tmp_path, monkeypatch
):
    monkeypatch.setattr(sys, "version", "3.14.99 (another build)")
    monkeypatch.setattr(np, "__version__", "2.99.0")
    assert call_kernel(import_kernel()) == (112, True)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("change", ["constant", "numba", "python", "bounds check", "corrupt file", "other target"])
def test_a_precompiled_kernel_is_ignored_after(change, precompile, import_kernel, write, monkeypatch):
    changes = {
        "constant": lambda: write("probe_constants.py", "OFFSET = 20\n"),
        "numba": lambda: monkeypatch.setattr(numba, "__version__", "0.68.99"),
        "python": lambda: monkeypatch.setattr(cache, "EXTENSION_SUFFIXES", [".cpython-399-x86_64-linux-gnu.so"]),
        "bounds check": lambda: monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1),
        "corrupt file": lambda: precompile.write_bytes(precompile.read_bytes()[:-9]),
        "other target": lambda: precompile.parent.rename(precompile.parent.with_name("x86-64-v9")),
    }
    changes[change]()
    assert call_kernel(import_kernel()) == (122 if change == "constant" else 112, False)


def test_the_fastest_supported_target_is_chosen(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "AMD64")
    features = ",".join(f"+{feature}" for feature in list_targets()[0].features)
    names = {
        missing: getattr(find_fastest_target(features.replace(f"+{missing}", f"-{missing}")), "name", None)
        for missing in ("amx", "avx512bw", "fma", "popcnt")
    }
    assert names == {"amx": "x86-64-v4", "avx512bw": "x86-64-v3", "fma": "x86-64-v2", "popcnt": None}
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    assert find_fastest_target("").name == "arm64"


@pytest.mark.parametrize(("old", "new"), [(numba.int16, numba.int32), (np.dtype("i2"), np.dtype("i4"))])
def test_a_type_constant_is_part_of_the_fingerprint(old, new):
    assert fingerprint_code([old]) != fingerprint_code([new])
