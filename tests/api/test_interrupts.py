"""Ctrl-C raises a plain KeyboardInterrupt, and leaves numba and imports usable."""

import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

import numba
import pytest
from numba.core import event

from mccws.api.interrupts import raise_plain_interrupt


@pytest.fixture(autouse=True)
def default_handler():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler


def send_interrupt():
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)


class InterruptOnce(event.Listener):
    is_sent = False

    def on_start(self, compiler_event):
        if not self.is_sent:
            self.is_sent = True
            send_interrupt()
            time.sleep(0.2)

    def on_end(self, compiler_event):
        pass


@pytest.mark.parametrize("in_worker", [False, True])
def test_compilation_is_aborted_and_can_be_repeated(in_worker):
    kernel = numba.njit(lambda value: value + 1)

    def call_in_worker(value):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: time.sleep(0.1) or kernel(value)).result()

    with event.install_listener("numba:compile", InterruptOnce()), pytest.raises(KeyboardInterrupt):
        raise_plain_interrupt(call_in_worker if in_worker else lambda value: kernel(value))(1)
    assert not kernel.signatures
    assert kernel(1) == 2


def test_discarded_interrupt_is_raised_again_and_cleanup_completes():
    events = []

    def discard_interrupt():
        try:
            with suppress(KeyboardInterrupt):
                send_interrupt()
            for _ in range(1000):
                time.sleep(0.01)
            events.append("finished")
        finally:
            time.sleep(0.1)
            events.append("cleaned up")

    with pytest.raises(KeyboardInterrupt):
        raise_plain_interrupt(discard_interrupt)()
    assert events == ["cleaned up"]


def test_wrapped_interrupt_is_unwrapped():
    def wrap_interrupt():
        try:
            send_interrupt()
        except KeyboardInterrupt as interrupt:
            raise SystemError from interrupt

    with pytest.raises(KeyboardInterrupt):
        raise_plain_interrupt(wrap_interrupt)()


def test_import_completes_first(write, tmp_path, monkeypatch):
    write("interrupted_module.py", "import signal\nsignal.raise_signal(signal.SIGINT)\nIS_COMPLETE = True")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        raise_plain_interrupt(import_module)("interrupted_module")
    assert sys.modules.pop("interrupted_module").IS_COMPLETE
