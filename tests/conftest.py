import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

# Tests never use the user's cache. This directory persists between runs, so that kernels are compiled only once.
os.environ["MCCWS_CACHE"] = os.environ.get("MCCWS_TEST_CACHE") or str(Path(__file__).parents[1] / ".pytest_cache/mccws")
os.environ.pop("MCCWS_MODEL", None)
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # A spinning thread of torch would take the core of the other test process.

import pytest
from children import Child
from hypothesis import settings

import mccws
from mccws.corpora.manifest import SAMPLE_MANIFEST, read_manifest
from mccws.corpora.registry import Registry
from mccws.corpora.schema import get_sentences
from mccws.training.config import Config

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--effort", type=int, default=1, help="Multiply the number of fault and fuzz trials by this.")


def pytest_collection_modifyitems(items):
    """Run `mccws warmup` late, so that it compiles no kernel at the same time as the other test process."""
    items.sort(key=lambda item: (item.path.parent.name == "training", item.path.name == "test_warmup.py"))


@pytest.fixture(scope="session")
def effort(request):
    return request.config.getoption("--effort")


@pytest.fixture
def record_outcome(record_property):
    """Record the outcome of one trial, for the script that counts faults."""
    return lambda outcome: record_property("outcome", outcome)


@pytest.fixture
def child(tmp_path):
    """Start the command in a child process."""
    if sys.platform != "linux":
        pytest.skip("signals, resource limits and fork")
    return lambda *arguments, **options: Child(tmp_path, [*map(str, arguments)], options)


@pytest.fixture(scope="session")
def shared():
    directory = Path(__file__).parents[2] / "shared"
    if not directory.is_dir():
        pytest.skip("the public corpora are not beside the checkout")
    return directory


@pytest.fixture(scope="session")
def bundled():
    return mccws.load()


@pytest.fixture(scope="session")
def sample_corpora():
    registry = Registry(read_manifest(SAMPLE_MANIFEST))
    return registry.load_corpora(registry.manifest.select(None))


@pytest.fixture(scope="session")
def sample_model(sample_corpora, tmp_path_factory):
    from mccws.training.loop import train  # Not at the top: xdist's controller would import torch before any worker.

    directory = tmp_path_factory.mktemp("sample_model")
    train(sample_corpora, Config(passes=8, jieba_dictionary=False), directory, device="cpu")
    return directory


@pytest.fixture(scope="session")
def pos_manifest(sample_corpora, tmp_path_factory):
    """The sample's medium standard, with synthetic parts of speech that a word's spelling decides."""
    directory = tmp_path_factory.mktemp("pos")
    lines = (
        " ".join(f"{word}/{['-LRB-', 'Vg', 'vg', 'n', 'nr'][min(len(word), 4) * word.isalnum()]}" for word in words)
        for words in get_sentences(sample_corpora[0].train)
    )
    (directory / "train.txt").write_text("\n".join(lines), "utf-8")
    (directory / "m.yaml").write_text("corpora: {toy: {format: word_pos, train: train.txt, test_share: 0.1}}")
    return directory / "m.yaml"


@pytest.fixture(scope="session")
def pos_corpora(pos_manifest):
    return Registry(read_manifest(pos_manifest), pos=True).load_corpora(["toy"])


@pytest.fixture(scope="session")
def tiny_transformer(tmp_path_factory):
    """The directory of a BERT with random weights."""
    import torch
    import transformers

    directory = tmp_path_factory.mktemp("encoder")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"的了在我们是a0，。"]
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(directory)
    transformers.BertTokenizer({token: token_id for token_id, token in enumerate(tokens)}).save_pretrained(directory)
    return directory


@pytest.fixture
def write(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command in this process, and return its exit status, standard output and standard error."""
    from mccws.cli import main

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["mccws", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info, patch.dict(os.environ):
            main()
        output, errors = capsys.readouterr()
        code = exit_info.value.code
        return (1, output, errors + code) if isinstance(code, str) else (code, output, errors)

    return run_command


@pytest.fixture(scope="session")
def python():
    """Run a new interpreter."""

    def run_python(*arguments, **options):
        return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, timeout=200, **options)

    return run_python
