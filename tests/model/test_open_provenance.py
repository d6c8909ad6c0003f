"""Every input that the model `open` records is openly licensed or in the public domain."""

import json
import re

import pytest

from mccws.corpora.manifest import read_manifest
from mccws.corpora.registry import Registry
from mccws.model.serialization import OPEN_MODEL, read_provenance
from mccws.system.text_files import hash_file
from mccws.training.provenance import hash_corpora

# The only settings that name an input other than by its hash: embeddings from BERT, and BERT.
NAMED_INPUTS = {"vectors": "bert", "transformer": "google-bert/bert-base-chinese"}


@pytest.fixture(scope="module")
def provenance():
    return read_provenance(OPEN_MODEL)


def test_each_stage_learns_only_from_the_stage_before_it(provenance):
    bert, teacher = provenance["stages"]
    derived = provenance["derived_corpora"]
    assert [corpus["name"] for corpus in bert["corpora"]] == ["gsd"]
    assert derived["teacher"] == bert["model"]
    assert teacher["corpora"] == provenance["corpora"] == derived["corpora"]
    assert [stage["config"]["teacher"] for stage in (bert, teacher, provenance)] == [None, None, teacher["model"]]
    for stage in (bert, teacher, provenance):
        assert not {"base", "derives_from"} & stage.keys()
        assert not any("lexicon" in corpus for corpus in stage["corpora"])
        assert {name: stage["config"][name] for name in NAMED_INPUTS} == NAMED_INPUTS


def test_every_recorded_hash_is_of_an_open_file_or_of_a_stage(provenance, shared, write):
    directory = shared / "corpora"
    paths = [*directory.glob("raw/open/*"), *directory.glob("lexicons/*")]
    expected = {f"sha256:{hash_file(path)}" for path in paths} | {stage["model"] for stage in provenance["stages"]}
    assert {*re.findall(r"sha256:\w+", json.dumps(provenance))} == expected

    gsd = {"format": "conllu"} | {split: str(directory / f"gsd/{split}.conllu.gz") for split in ("train", "dev")}
    registry = Registry(read_manifest(write("gsd.yaml", json.dumps({"corpora": {"gsd": gsd}}))))
    assert provenance["stages"][0]["corpora"] == hash_corpora(registry.load_corpora(["gsd"]))
