import html
import shutil
from dataclasses import replace

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from mccws.corpora.manifest import SAMPLE_MANIFEST, read_manifest
from mccws.model.serialization import BUNDLED_MODEL, OPEN_MODEL, load_model, save_model
from mccws.training.checkpoint import read_metrics
from mccws.training.config import Config
from mccws.training.config.run_config import Hardware
from mccws.training.loop import train
from mccws.training.model_card import write_model_card
from mccws.training.provenance import compute_run_fingerprint

ENTRIES = read_manifest(SAMPLE_MANIFEST).corpora


@pytest.fixture(scope="module")
def run_directory(sample_corpora, tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    train(sample_corpora, Config(encoder="templates", iterations=2), directory, device="cpu")
    return directory


@pytest.fixture
def write_card(run_directory, tmp_path):
    def write_and_read(entries=ENTRIES, **changes):
        model = replace(load_model(run_directory), **changes)
        write_model_card(tmp_path, model, entries, read_metrics(run_directory)[-1])
        return (tmp_path / "README.md").read_text("utf-8")

    return write_and_read


def test_the_hub_client_parses_the_scores(write_card, run_directory):
    card, dev_f1 = ModelCard(write_card()), read_metrics(run_directory)[-1]["dev_f1"]
    assert {result.dataset_name: result.metric_value for result in card.data.eval_results} == pytest.approx(
        dev_f1, abs=0.005
    )
    assert all(f"| {name} | {f1:.2f} |" in card.text for name, f1 in dev_f1.items())
    assert "research only" not in card.text


def test_the_directory_holds_no_local_path(write_card, run_directory, tmp_path):
    shutil.copytree(run_directory, tmp_path, dirs_exist_ok=True)
    write_card()
    contents = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert {name.split("-")[0] for name in contents if contents[name]} == {
        "README.md",
        "metrics.jsonl",
        "model.json",
        "weights",
    }
    for directory in (tmp_path.parent, SAMPLE_MANIFEST.parent):
        assert not any(bytes(directory) in content for content in contents.values())


@pytest.mark.parametrize("text", ["a | b", "<b>x</b> &amp;", "[a](b) ![c](d)", "`a` *b* _c_ ~~d~~ \\", "a\n\n# b\n---"])
def test_manifest_text_stays_text(write_card, text):
    update = dict.fromkeys(("description", "credit", "licence"), text)
    card = write_card({name: entry.model_copy(update=update) for name, entry in ENTRIES.items()})
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(ModelCard(card).text)
    assert page.count(f"<td>{html.escape(' '.join(text.split()))}</td>") == 3 * len(ENTRIES)


def test_only_an_unedited_card_is_replaced(write_card, tmp_path):
    original = write_card()
    assert write_card(default_criterion="fine", temperature=2.0, provenance={"base": "0"}) != original
    for edited in (original + "Notes\n", original.replace("other", "mit"), "# Mine\n", ""):
        (tmp_path / "README.md").write_text(edited, "utf-8")
        assert write_card() == edited


def test_the_bundled_license_carries_over(write_card, run_directory, sample_corpora):
    bundled, warning = load_model(BUNDLED_MODEL), "This model is for research only"
    fine_tuned = compute_run_fingerprint(sample_corpora, Config(), Hardware(), 0, bundled)
    assert warning in write_card(provenance=fine_tuned)
    assert warning in write_card(
        provenance=compute_run_fingerprint(sample_corpora, Config(teacher="bundled"), Hardware(), 0)
    )
    assert warning in write_card(base=replace(bundled, provenance=fine_tuned))
    card = write_card(
        provenance=compute_run_fingerprint(sample_corpora, Config(), Hardware(), 0, load_model(run_directory))
    )
    assert warning not in card and "from which it was fine-tuned" in card


def test_the_open_license_carries_over_any_number_of_runs(write_card, run_directory, sample_corpora, tmp_path):
    def compute_provenance(base=None, **settings):
        return compute_run_fingerprint(sample_corpora, Config(**settings), Hardware(), 0, base)

    child = replace(load_model(run_directory), provenance=compute_provenance(load_model(OPEN_MODEL)))
    save_model(child, tmp_path / "child")
    for provenance in (
        child.provenance,
        compute_provenance(child),
        compute_provenance(teacher="open"),
        compute_provenance(teacher=tmp_path / "child"),
    ):
        card = write_card(provenance=provenance)
        assert "CC BY-SA 4.0" in card and "research only" not in card
    card = write_card(provenance=compute_provenance(child, teacher="bundled"))
    assert "CC BY-SA 4.0" in card and "This model is for research only" in card
    assert "See the card of" in write_card(provenance=compute_provenance(child, teacher=run_directory))


@pytest.mark.parametrize(("key", "source"), [("raw_text", "The raw text"), ("word_lists", "The word lists")])
def test_raw_text_and_word_lists_are_listed_as_sources(key, source, write_card):
    assert source not in write_card()
    assert source in write_card(provenance={"config": {key: ["sha256:0"]}})
