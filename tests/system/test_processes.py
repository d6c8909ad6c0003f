"""Threads, forks, pickles, and what importing and segmenting do to a process."""

import os
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mccws
from mccws.system.cache_directory import get_cache_directory

TEXT = "王小明在北京大学读书"


def test_threads_get_the_serial_results(bundled):
    jobs = [(TEXT * (index % 7 + 1), bundled.criteria[index % 10]) for index in range(2000)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda job: bundled.cut(*job), jobs)) == [bundled.cut(*job) for job in jobs]


def test_a_pickle_keeps_the_rules(bundled, sample_model):
    for original in (bundled, mccws.load(sample_model)):
        segmenter = pickle.loads(pickle.dumps(original.with_dictionary(["明在"]).with_patterns(["学读"])))
        assert {"明在", "学读"} <= set(segmenter.cut(TEXT)) and segmenter.criteria == original.criteria
    assert len(pickle.dumps(bundled)) < 1000


@pytest.mark.skipif(sys.platform != "linux", reason="fork, and get_resident_bytes memory in kilobytes")
def test_fork_and_a_long_running_service(python):
    result = python(
        "-c",
        f"""if True:
        import multiprocessing, resource, mccws
        def work(_): return mccws.load().cut_many([{TEXT!a}] * 5000)
        expected = work(0)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(work, range(2)) == [expected] * 2
        def get_resident_bytes(): return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
        before = get_resident_bytes()
        for index in range(1_000_000): mccws.cut(chr(0x4E00 + index % 20_000) + str(index))
        assert get_resident_bytes() - before < 10e6
        """,
    )
    assert result.returncode == 0, result.stderr


def test_kernels_for_the_baseline_cpu_give_the_same_scores(python, bundled):
    """Without fused multiply-add, a rounding error can move a quantized value by one step."""
    script = f"import mccws; print(mccws.load().decode({TEXT!a}).lattice[0].tobytes().hex())"
    result = python("-c", script, env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""})
    scores = np.frombuffer(bytes.fromhex(result.stdout.decode()), np.float32)
    np.testing.assert_allclose(scores, bundled.decode(TEXT).lattice[0].ravel(), atol=0.01)


def test_segmenting_has_no_side_effects_and_needs_no_home(python, bundled, tmp_path):
    """The fallback cache directory starts with all the kernels but one, since compiling them takes 20 seconds."""
    bundled.cut(TEXT)
    (fallback := tmp_path / f"mccws-{os.getuid()}").mkdir(mode=0o700)
    ignore = shutil.ignore_patterns("make_default_boundaries-*", ".*")
    shutil.copytree(get_cache_directory() / "compiled", fallback / "compiled", ignore=ignore)
    environment = {name: value for name, value in os.environ.items() if name not in ("XDG_CACHE_HOME", "MCCWS_CACHE")}
    environment |= {"HOME": os.devnull, "TMPDIR": str(tmp_path)}
    script = f"""if True:
        import logging, sys
        sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit("network"))
        import mccws
        assert "numba" not in sys.modules
        assert len(mccws.cut({TEXT!a})) == 5
        assert not {{"torch", "datasets"}} & sys.modules.keys() and not logging.root.handlers
        from mccws.runtime.lattice import make_default_boundaries
        sys.exit(len(make_default_boundaries.stats.cache_misses))
        """
    first, second = (python("-c", script, env=environment) for _ in range(2))
    assert (first.stdout, first.stderr, second.stdout, second.stderr) == (b"",) * 4
    assert (first.returncode, second.returncode) == (1, 0), "only the first process compiles"
