"""Makes Ctrl-C raise a plain KeyboardInterrupt, at a point from which the process can go on working.

Python's default handler raises wherever the main thread is. In an import, that leaves a half-initialized module. In
numba, LLVM's callbacks discard the exception and its C code wraps it in a SystemError. A thread pool then still waits
for any worker that is compiling.
"""

import _thread
import signal
import sys
import threading
from collections.abc import Callable
from functools import wraps
from types import FrameType

from numba.core import event

_UNINTERRUPTIBLE_MODULES = ("numba.", "llvmlite.", "importlib._bootstrap", "_frozen_importlib")
_RETRY_SECONDS = 0.02


def raise_plain_interrupt[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate a long-running function. A SIGINT handler that the program installed itself stays in effect."""

    @wraps(function)
    def call(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        is_main_thread = threading.current_thread() is threading.main_thread()
        if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            return function(*arguments, **keywords)
        handler = _InterruptHandler(sys._getframe())
        signal.signal(signal.SIGINT, handler.handle_signal)
        try:
            with event.install_listener("numba:run_pass", handler):
                result = function(*arguments, **keywords)
        except Exception:
            if not handler.is_interrupted:
                raise
        finally:
            handler.is_closed = True
            handler.join_retry_thread()
            signal.signal(signal.SIGINT, signal.default_int_handler)
        if handler.is_interrupted:
            raise KeyboardInterrupt
        return result

    return call


class _InterruptHandler(event.Listener):
    """Repeats a SIGINT until its KeyboardInterrupt propagates, and aborts compilation between numba's passes."""

    def __init__(self, outer_frame: FrameType) -> None:
        self.is_interrupted = self.is_closed = False
        self._outer_frame, self._outer_exception = outer_frame, sys.exception()
        self._unrelated_threads = {*threading.enumerate()} - {threading.current_thread()}
        self._retry_thread = threading.Thread(target=self._repeat_signal, daemon=True)
        self._is_joining = threading.Event()

    def handle_signal(self, signal_number: int, frame: FrameType | None) -> None:
        """Raise KeyboardInterrupt, unless one is already propagating or `frame` is uninterruptible."""
        is_first, self.is_interrupted = not self.is_interrupted, True
        if self.is_closed:
            return
        if is_first:
            self._retry_thread.start()
        if not self._is_propagating() and self._is_interruptible(frame):
            raise KeyboardInterrupt

    def join_retry_thread(self) -> None:
        """Stop repeating the signal."""
        self._is_joining.set()
        if self._retry_thread.is_alive():
            self._retry_thread.join()

    def on_start(self, compiler_event: event.Event) -> None:
        """A compiler pass is next, on the main thread or on a worker."""
        if self.is_interrupted and threading.current_thread() not in self._unrelated_threads:
            raise KeyboardInterrupt

    def on_end(self, compiler_event: event.Event) -> None:
        """numba requires this method."""

    def _repeat_signal(self) -> None:
        while not self._is_joining.wait(_RETRY_SECONDS):
            _thread.interrupt_main()

    def _is_propagating(self) -> bool:
        exception = sys.exception()
        while exception and exception is not self._outer_exception:
            if isinstance(exception, KeyboardInterrupt):
                return True
            exception = exception.__context__
        return False

    def _is_interruptible(self, frame: FrameType | None) -> bool:
        while frame and frame is not self._outer_frame:
            module = str(frame.f_globals.get("__name__"))
            # This module's frame is a handler that the repeated signal has interrupted.
            if module.startswith((*_UNINTERRUPTIBLE_MODULES, __name__)) or frame.f_code.co_name == "__del__":
                return False
            frame = frame.f_back
        return True
