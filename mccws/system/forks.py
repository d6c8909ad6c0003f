"""Makes `os.fork` safe while other threads use this package.

A child inherits every lock but only the forking thread. So a fork first waits until no other thread is importing a
library, compiling, or holding a lock from `create_fork_safe_lock`, and keeps them out until it is done.
"""

import _imp

# The fork hooks of these two modules take locks that the awaited threads need. Hooks run in reverse order of
# registration, so theirs must be registered before this module's.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import sys
import threading
import time
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType
from typing import Any

_TIMEOUT_SECONDS = 120  # Reached only if an awaited thread is itself waiting for the forking thread.
_LIBRARIES = {"mccws", "numba", "llvmlite", "numpy", "scipy", "safetensors", "torch", "transformers"}
_PF_FORKNOEXEC = 0x40  # Linux sets this process flag in fork and clears it in exec.
_IMPORTING_PID, _WAS_TORCH_IMPORTED = os.getpid(), "torch" in sys.modules
_lock_references: set[weakref.ref[Any]] = set()
_fork_state = threading.local()


def create_fork_safe_lock() -> "threading.RLock":
    """Create a reentrant lock that a fork waits for, so a child finds it released and the guarded state consistent."""
    lock = threading.RLock()
    _lock_references.add(weakref.ref(lock, _lock_references.discard))
    return lock


def is_forked() -> bool:
    """Whether this process was forked after the package was imported or, on Linux, at any time."""
    if os.getpid() != _IMPORTING_PID:
        return True
    with suppress(OSError):
        return bool(int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]) & _PF_FORKNOEXEC)
    return False


def may_have_inherited_torch() -> bool:
    """Whether this process may be a fork of one that used torch, whose OpenMP threads then no longer exist."""
    return (_WAS_TORCH_IMPORTED or os.getpid() != _IMPORTING_PID) and is_forked()


def _list_locks() -> list[Any]:
    """List this package's locks, then numba's and llvmlite's if their modules are imported."""
    compiler_lock = getattr(sys.modules.get("numba.core.compiler_lock"), "global_compiler_lock", None)
    llvm_lock = getattr(getattr(sys.modules.get("llvmlite.binding.ffi"), "lib", None), "_lock", None)
    locks = [reference() for reference in _lock_references.copy()]
    return [lock for lock in (*locks, *(getattr(item, "_lock", None) for item in (compiler_lock, llvm_lock))) if lock]


def _is_importing_library(frame: FrameType | None) -> bool:
    """Whether a stack is importing a module that this package needs. An application's import may never return."""
    is_importing = False
    while frame:
        if frame.f_code.co_name == "_find_and_load":
            is_importing, package = True, frame.f_locals.get("name", "").partition(".")[0]
            if package in _LIBRARIES or package in sys.stdlib_module_names:
                return True
        elif is_importing and str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES:
            return True
        frame = frame.f_back
    return False


def _try_acquire_locks(timeout: float) -> ExitStack | None:
    """Acquire all the locks or none, so that the order in which other threads take them cannot cause a deadlock."""
    with ExitStack() as releases:
        locks = _list_locks()
        for lock in locks:
            if not lock.acquire(timeout=timeout):
                return None
            releases.callback(lock.release)
        _imp.acquire_lock()  # No import can start while this is held.
        releases.callback(_imp.release_lock)
        frames = (frame for thread_id, frame in sys._current_frames().items() if thread_id != threading.get_ident())
        if any(map(_is_importing_library, frames)) or not {*_list_locks()} <= {*locks}:
            return None
        return releases.pop_all()


def _acquire_locks() -> None:
    _fork_state.releases = None
    start_time = time.monotonic()
    while (elapsed := time.monotonic() - start_time) < _TIMEOUT_SECONDS:
        # The timeout grows, since a waiter that times out loses its position in the lock's queue.
        if releases := _try_acquire_locks(timeout=0.1 + elapsed):
            _fork_state.releases = releases
            return
        time.sleep(0.02)


def _release_locks() -> None:
    if releases := getattr(_fork_state, "releases", None):
        releases.close()


def _release_locks_in_child() -> None:
    _release_locks()
    for lock in _list_locks():
        if lock.acquire(blocking=False):
            lock.release()
        else:  # The wait timed out, and the lock's owner does not exist in this process.
            lock._at_fork_reinit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_acquire_locks, after_in_parent=_release_locks, after_in_child=_release_locks_in_child)
