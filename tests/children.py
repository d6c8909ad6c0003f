"""Runs the command in child processes with signals and resource limits. A fork server does the slow imports once."""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class ProcessResult(NamedTuple):
    status: int
    output: str
    errors: str


class Child:
    def __init__(self, directory, arguments, options):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(
            [
                "mccws.cli",
                "mccws.api.training",
                "mccws.training.loop",
                "mccws.cli.output_formats",
                "torch.fx.experimental.symbolic_shapes",
            ]
        )
        self._logs = Path(tempfile.mkdtemp(dir=directory))
        self._process = context.Process(target=_run, args=(self._logs, arguments), kwargs=options, daemon=True)
        self._process.start()

    def read(self, name):
        path = self._logs / name
        return path.read_text("utf-8", "ignore") if path.exists() else ""  # The last character may be incomplete.

    def wait_for(self, text, name="errors"):
        deadline = time.monotonic() + 200
        while text not in self.read(name) and self._process.is_alive():
            assert time.monotonic() < deadline
            self._process.join(0.005)

    def signal(self, signal_number, after=0):
        self._process.join(after)
        if self._process.is_alive():
            os.kill(self._process.pid, signal_number)

    def end(self, timeout=200):
        """Wait for the exit, and assert that it came within `timeout` seconds and without a traceback."""
        self._process.join(timeout)
        timed_out = self._process.is_alive()
        self._process.kill()
        assert not timed_out and "Traceback" not in self.read("errors"), self.read("errors")
        return ProcessResult(self._process.exitcode, self.read("output"), self.read("errors"))


def _run(logs, arguments, *, output=None, cache=None, file_bytes=None, more_memory=None, die_at=None):
    """`die_at` is (directory, n): the process is killed just before its nth change to that directory."""
    import resource

    from mccws.cli import main
    from mccws.system import cache_directory

    for descriptor, path in ((1, output or logs / "output"), (2, logs / "errors")):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.stdout, sys.stderr = os.fdopen(1, "w", closefd=False), os.fdopen(2, "w", 1, closefd=False)
    if cache:
        os.environ["MCCWS_CACHE"] = str(cache)
        cache_directory.get_cache_directory.cache_clear()
    if file_bytes:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_bytes, file_bytes))
    if more_memory:
        limit = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + more_memory
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    if die_at:
        sys.addaudithook(_make_kill_hook(*die_at))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs inherit it ignored.
    sys.argv = ["mccws", *arguments]
    main()


def _make_kill_hook(directory, change_count):
    def count_change(event, arguments):
        nonlocal change_count
        is_change = event in ("os.rename", "os.remove") or (event == "open" and arguments[1] == "w")
        if is_change and Path(str(arguments[0])).parent == directory:
            change_count -= 1
            if not change_count:
                os.kill(os.getpid(), signal.SIGKILL)

    return count_change
