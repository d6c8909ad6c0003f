"""A forked child can make any call, whatever the parent's other threads were doing."""

import os
import sys

import pytest
import torch
from encoders.test_transformer import bert_model  # noqa: F401

import mccws
from mccws.encoders import inference

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="fork")

PRELUDE = """
import os, signal, sys, threading, time

started = threading.Event()

def pause():
    if not started.is_set():
        started.set()
        time.sleep(0.3)

def check_in_child(function):
    if not (pid := os.fork()):
        signal.alarm(100)
        # A new thread could reuse the identifier of a lock's owner, so this one makes the call.
        os._exit(0 if function() else 1)
    assert os.waitpid(pid, 0)[1] == 0

def fork_during(background_function, child_function):
    started.clear()
    thread = threading.Thread(target=background_function)
    thread.start()
    assert started.wait(150)
    check_in_child(child_function)
    thread.join()
"""


@pytest.fixture
def run_script(python):
    def run(script, *arguments):
        result = python("-c", f"{PRELUDE}\nif True:{script}", *arguments, env=os.environ | {"OMP_NUM_THREADS": "2"})
        assert result.returncode == 0 and b"Exception ignored" not in result.stderr, result.stderr.decode()

    return run


def test_fork_during_an_import_a_compilation_or_a_locked_section(run_script):
    run_script("""
        import mccws
        text = "\\u6211\\u4eec\\u53bb"
        sys.addaudithook(lambda event, arguments: event == "import" and arguments[0] == slow_module and pause())
        slow_module = "numba.core.types"
        cut = lambda: len(mccws.cut(text)) == 2
        fork_during(cut, cut)
        slow_module = "mccws.discovery.candidates"
        import_discovery = lambda: __import__("mccws.discovery.ranking")
        fork_during(import_discovery, import_discovery)

        from mccws.jit.cache import KernelCache
        load_overload = KernelCache.load_overload
        KernelCache.load_overload = lambda *arguments: pause() or load_overload(*arguments)
        tokenize = lambda: mccws.load().tokenize(text, confidence=True)[0].confidence > 0.5
        fork_during(tokenize, tokenize)

        from llvmlite.binding.ffi import lib
        def hold_llvm_lock():
            with lib._lock:
                pause()
        fork_during(hold_llvm_lock, lambda: mccws.load().n_best(text, 2))

        lock, state = mccws.system.forks.create_fork_safe_lock(), []
        def update_state():
            with lock:
                state.append(1)
                pause()
                mccws.load().tokenize_for_search(text)
                state.append(2)
        fork_during(update_state, lambda: lock.acquire() and state == [1, 2])
        """)


def test_fork_does_not_wait_for_the_import_of_an_application(run_script, write):
    path = write("application.py", "import __main__\n__main__.started.set()\n__main__.finished.wait()\n")
    script = """
        import mccws
        sys.path.append(sys.argv[1])
        finished = threading.Event()
        threading.Thread(target=__import__, args=["application"], daemon=True).start()
        started.wait()
        start_time = time.monotonic()
        check_in_child(lambda: True)
        assert time.monotonic() - start_time < 30
        """
    run_script(script, path.parent)


def test_a_lock_that_is_never_released_is_reset_in_the_child(run_script):
    run_script("""
        from mccws.system import forks
        forks._TIMEOUT_SECONDS, lock = 0.2, forks.create_fork_safe_lock()
        fork_during(lambda: lock.acquire() and started.set(), lock.acquire)
        """)


def test_torch_is_used_before_the_fork_and_mccws_is_imported_after(run_script, bert_model):  # noqa: F811
    script = """
        import torch
        torch.set_num_threads(2)
        torch.ones(1_000_000).exp()
        def cut():
            import mccws
            text = "\\u6211\\u4eec\\u53bb" * 2000
            return "".join(mccws.load(sys.argv[1]).cut(text)) == text
        check_in_child(cut)
        """
    run_script(script, bert_model)


def test_cut_many_limits_torch_for_the_call(bert_model, monkeypatch, request):  # noqa: F811
    segmenter, score, thread_counts = mccws.load(bert_model), inference.compute_encoder_emissions, []

    def record_thread_count(*arguments):
        thread_counts.append(torch.get_num_threads())
        return score(*arguments)

    monkeypatch.setattr(inference, "compute_encoder_emissions", record_thread_count)
    monkeypatch.setattr(inference, "may_have_inherited_torch", lambda: False)
    request.addfinalizer(lambda original=torch.get_num_threads(): torch.set_num_threads(original))  # noqa: B008
    torch.set_num_threads(2)
    assert segmenter.cut_many(["我们去"], threads=1) == segmenter.cut_many(["我们去"]) == [segmenter.cut("我们去")]
    assert thread_counts == [1, 2, 2]
