"""Precompile the inference kernels into OUTPUT_DIRECTORY, which gets one subdirectory per target.

This process runs `warm_up_kernels` as the fastest target that the host supports. It sends each signature that numba
compiles to one child process per other target. A child executes no kernel, so the host need not support its target.
"""

import argparse
import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from importlib import import_module, machinery
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import llvmlite.binding as llvm

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from mccws.jit.targets import Target, find_fastest_target, list_targets

_AARCH64_TRIPLE = "aarch64-unknown-linux-gnu"


def emulate_host(target: Target) -> None:
    """Make LLVM report `target` as the host CPU, before numba is imported."""
    llvm.get_host_cpu_name = lambda: target.cpu_name
    llvm.get_host_cpu_features = lambda: llvm.FeatureMap.fromkeys(target.features, True)
    if target not in list_targets():
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        llvm.get_process_triple = lambda: _AARCH64_TRIPLE
        machinery.EXTENSION_SUFFIXES = [f".{sys.implementation.cache_tag}-aarch64-linux-gnu.so"]  # For the cache key.


def run_warm_up(pipes: Sequence[IO[bytes]]) -> None:
    """Run the warm-up calls, and write each entry point's name and signature to `pipes` when its compilation starts."""
    from numba.core import event

    from mccws.cli.warmup import warm_up_kernels
    from mccws.jit.decorators import ENTRY_POINTS

    class SignatureSender(event.Listener):
        def on_start(self, compilation: Any) -> None:
            if (kernel := compilation.data["dispatcher"]) in ENTRY_POINTS:
                for pipe in pipes:
                    pickle.dump((kernel.__module__, kernel.__qualname__, compilation.data["args"]), pipe)
                    pipe.flush()

        def on_end(self, compilation: Any) -> None:
            """A listener must define this."""

    with event.install_listener("numba:compile", SignatureSender()):
        warm_up_kernels()


def compile_received_signatures() -> None:
    """Compile each signature that `run_warm_up` writes to standard input."""
    from mccws.jit.decorators import ENTRY_POINTS

    for module, name, signature in _generate_pickles(sys.stdin.buffer):
        import_module(module)
        (kernel,) = (kernel for kernel in ENTRY_POINTS if (kernel.__module__, kernel.__qualname__) == (module, name))
        kernel.compile(signature)


def _generate_pickles(file: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError):
        while True:
            yield pickle.load(file)


def write_kernels(directory: Path) -> None:
    """Write every compiled signature of every entry point to `directory`."""
    from mccws.jit.cache import write_kernel
    from mccws.jit.decorators import ENTRY_POINTS

    for kernel in ENTRY_POINTS:
        for signature, code in kernel.overloads.items():
            if code.library.has_dynamic_globals:
                sys.exit(f"{kernel.__qualname__} holds addresses of this process, so it cannot be precompiled")
            write_kernel(directory / kernel._cache.get_filename(signature), code)


def main() -> None:
    targets = {target.name: target for target in (*list_targets("aarch64"), *list_targets())}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--target", action="append", choices=targets, help="default: the host's common targets")
    parser.add_argument("--child", choices=targets, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    host_target = find_fastest_target(llvm.get_host_cpu_features().flatten() if len(list_targets()) > 1 else "")
    if not (target := targets.get(arguments.child, host_target)):
        sys.exit(f"this CPU lacks the instructions of {list_targets()[-1].name}")
    names = arguments.target or [target.name for target in list_targets() if target.is_common]
    command = [sys.executable, __file__, arguments.output_directory, "--child"]
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    gc.set_threshold(100_000)  # The compiler creates millions of long-lived objects.
    emulate_host(target)
    with ExitStack() as stack:
        os.environ["MCCWS_CACHE"] = stack.enter_context(TemporaryDirectory())  # A cache hit would send no signature.
        children = [
            stack.enter_context(subprocess.Popen([*command, name], stdin=subprocess.PIPE))
            for name in names
            if name != target.name and not arguments.child
        ]
        if arguments.child:
            compile_received_signatures()
        else:
            run_warm_up([child.stdin for child in children if child.stdin])
        write_kernels(arguments.output_directory / target.name)
    if any(child.returncode for child in children):
        sys.exit("a target failed to compile")


if __name__ == "__main__":
    main()
