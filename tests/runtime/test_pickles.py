"""The current pickle format. `tests/model/test_old_pickles.py` covers that of release 0.3.0."""

import gzip
import io
import pickle
import re
from pathlib import Path

import pytest

from mccws import MccwsError

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "format_2" / "pickles"


def load_fixture(name):
    return pickle.loads(gzip.decompress((FIXTURE_DIRECTORY / f"{name}.pickle.gz").read_bytes()))


def round_trip(decoder):
    """Pickle and unpickle `decoder`. Return the copy, and the globals other than numpy's that the pickle names."""
    global_names = set()

    class RecordingUnpickler(pickle.Unpickler):
        def find_class(self, module, name):
            if not module.startswith("numpy"):
                global_names.add(f"{module}.{name}")
            return super().find_class(module, name)

    return RecordingUnpickler(io.BytesIO(pickle.dumps(decoder))).load(), global_names


@pytest.mark.parametrize("name", ["fine_tuned", "tagger"])
def test_a_pickle_with_a_model_names_one_function(name):
    decoder = load_fixture(name)
    restored, global_names = round_trip(decoder)
    assert global_names == {"mccws.runtime.pickles.restore_decoder"}
    assert (type(restored), restored.criteria) == (type(decoder), decoder.criteria)


def test_entries_and_patterns_are_stored_as_plain_data(bundled):
    segmenter = bundled.with_dictionary(["们明"]).with_patterns([re.compile("a书b", re.IGNORECASE)])
    restored, global_names = round_trip(segmenter)
    assert global_names == {"mccws.runtime.pickles.restore_decoder"}
    assert {"们明", "A书B"} <= {*restored.cut("我们明天看A书B")}


def test_a_newer_format_version_is_rejected(bundled):
    restore, (header, *constraints) = bundled.__reduce__()
    with pytest.raises(MccwsError, match="format_version is 99"):
        restore(header | {"format_version": 99}, *constraints)


@pytest.mark.parametrize("name", ["jieba_bundled", "tagger"])
def test_a_pickle_of_release_0_3_0_loads_before_mccws_is_imported(python, name):
    script = "import gzip, pickle, sys; pickle.load(gzip.open(sys.argv[1]))"
    result = python("-c", script, str(FIXTURE_DIRECTORY / f"{name}.pickle.gz"))
    assert result.returncode == 0, result.stderr
