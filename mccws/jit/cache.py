"""The kernel cache: numba's machine code, precompiled in the wheel or stored in the cache directory.

numba's built-in cache misses changes to callees in other files, needs a writable package or home directory, loads the
entire compiler before a lookup, and gives its files sequential names, so concurrent processes can swap their code.
"""

import hashlib
import pickle
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import _nrt_python
from numba.core.serialize import dumps

from mccws.jit.fingerprint import fingerprint_kernel, fingerprint_module
from mccws.jit.targets import find_fastest_target
from mccws.system.atomic_write import write_atomically
from mccws.system.cache_directory import get_cache_directory, list_cached_files
from mccws.system.resident_memory import release_library_pages

PRECOMPILED_DIRECTORY = Path(__file__).with_name("precompiled")  # Only a wheel has it: one directory per target.
_LLVM_LIBRARY = "libllvmlite.so"


def _describe_types(numba_type: Any) -> Any:
    """Describe a signature with the class path and field order of each structure, which its `repr` omits."""
    if isinstance(numba_type, numba.types.StructRef):
        implementation = fingerprint_module(type(numba_type).__module__)
        return repr(type(numba_type)), implementation, _describe_types([*numba_type.field_dict.values()])
    if isinstance(numba_type, numba.types.BaseNamedTuple):
        return repr(numba_type.instance_class), numba_type.fields, _describe_types([*numba_type])
    is_sequence = isinstance(numba_type, tuple | list | numba.types.BaseTuple)
    return [*map(_describe_types, numba_type)] if is_sequence else repr(numba_type)


def _describe_toolchain() -> tuple[object, ...]:
    """Describe what machine code depends on, apart from its source, its signature and the CPU.

    The extension suffix names Python's ABI and the platform. That ABI is stable across patch releases, and numpy's
    across minor releases.
    """
    versions = numba.__version__, llvm.llvm_version_info[0], np.__version__.partition(".")[0]
    return EXTENSION_SUFFIXES[0], *versions, int(numba.config.OPT), numba.config.BOUNDSCHECK, numba.config.NRT_STATS


def _hash_key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@cache
def _register_runtime_symbols() -> None:
    """Register the C functions of numba's runtime, which machine code links against.

    `rtsys.initialize` also does this, but then runs LLVM's optimizer, which takes longer than loading a kernel.
    """
    for name, address in _nrt_python.c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class KernelCache(NullCache):
    """Stores one file for each function, signature and CPU type. zlib's checksum detects a corrupt file."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def get_filename(self, signature: Any) -> str:
        """Return the name of the file for `signature` in the directory of a target or of a CPU type."""
        key = _hash_key(fingerprint_kernel(self._dispatcher), _describe_types(signature), _describe_toolchain())
        return f"{self._dispatcher.__name__}-{key}"

    def _get_relative_path(self, signature: Any, context: Any) -> Path:
        return Path("compiled", _hash_key(context.codegen().magic_tuple()), self.get_filename(signature))

    def _generate_paths(self, signature: Any, context: Any) -> Iterator[Path]:
        """Yield the precompiled file of the fastest target that the CPU supports, then the cache directories' files."""
        _, _, cpu_features = context.codegen().magic_tuple()
        if target := find_fastest_target(cpu_features):
            yield PRECOMPILED_DIRECTORY / target.name / self.get_filename(signature)
        yield from list_cached_files(self._get_relative_path(signature, context))

    def find_file(self, signature: Any) -> Path | None:
        """Return the precompiled or cached file for `signature`, or None."""
        return next(filter(Path.is_file, self._generate_paths(signature, self._dispatcher.targetctx)), None)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the precompiled or cached compile result for `signature`, or None."""
        for path in self._generate_paths(signature, context):
            try:
                fields = read_kernel(path)
            except (OSError, zlib.error):
                continue
            _register_runtime_symbols()
            code = CompileResult._rebuild(context, *fields)
            release_library_pages(_LLVM_LIBRARY)  # Up to 100 MB, of which a loaded kernel needs nothing.
            return code
        return None

    def save_overload(self, signature: Any, code: Any) -> None:
        """Store the compile result `code` for `signature`, if there is a writable cache directory."""
        # Code with dynamic globals holds this process's addresses.
        if not code.library.has_dynamic_globals and (directory := get_cache_directory()):
            with suppress(OSError):  # A full disk costs the next process its compile time, and nothing else.
                write_kernel(directory / self._get_relative_path(signature, code.target_context), code)


def read_kernel(path: Path) -> tuple[Any, ...]:
    """Return the pickled fields of the compile result in the file `path`."""
    return pickle.loads(zlib.decompress(path.read_bytes()))


def write_kernel(path: Path, code: Any) -> None:
    """Write the compile result `code` to `path`, without its type annotation, a long listing for debugging."""
    write_atomically(path, zlib.compress(dumps(code._replace(type_annotation="")._reduce())))


release_library_pages(_LLVM_LIBRARY)  # LLVM's static initializers have run. This lowers the peak while a model loads.
