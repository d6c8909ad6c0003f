"""Opening models from a loopback server that implements the hub's download protocol."""

import hashlib
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

import mccws
from mccws import MccwsError
from mccws.model.serialization import load_model
from mccws.training.config import Config

MODEL = Path(__file__).parents[1] / "format_2" / "model"
FILES = {path.name: path.read_bytes() for path in MODEL.iterdir()}
COMMIT = "a" * 40
REPOSITORIES = {
    "owner/model": FILES,
    "owner/empty": {},
    "owner/other": {"model.json": b'{"modelTopology": {}}'},
    "owner/partial": {"model.json": FILES["model.json"]},
    "owner/newer": {"model.json": b'{"format_version": 99}'},
}
TEXT = "我们明天去图书馆"


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        match = re.fullmatch("/(.+)/resolve/([^/]+)/(.+)", self.path)
        repository, revision, filename = match.groups() if match else (None,) * 3
        self.server.requested_files.add(filename)
        content = REPOSITORIES.get(repository, {}).get(filename, b"")
        if repository not in REPOSITORIES:
            error_code = "RepoNotFound"
        elif revision not in ("main", "refs%2Fpr%2F1", COMMIT):
            error_code = "RevisionNotFound"
        else:
            error_code = "" if content else "EntryNotFound"
        self.send_response(404 if error_code else 200)
        self.send_header("X-Error-Code", error_code)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(content).hexdigest())
        self.send_header("Content-Length", len(content))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def do_GET(self):
        self.do_HEAD()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The client reads its environment on import, so this sets both the variables and the client's constants."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.requested_files, endpoint = set(), f"http://127.0.0.1:{server.server_port}"
        settings = {
            "HF_HOME": str(tmp_path / "hf"),
            "HF_HUB_CACHE": str(tmp_path / "hf" / "hub"),
            "HF_HUB_ETAG_TIMEOUT": 10,
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setenv(name, str(value))
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HF_ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("revision", ["", "/", "@main", "@refs/pr/1", f"@{COMMIT}"])
def test_only_the_model_files_are_downloaded(hub, revision):
    assert load_model(Path(f"hf://owner/model{revision}")).provenance == load_model(MODEL).provenance
    assert hub.requested_files == {*FILES} - {"metrics.jsonl"}


def test_a_cached_model_opens_offline(hub, monkeypatch):
    expected = mccws.load(MODEL).cut(TEXT)
    assert not hub.requested_files
    assert mccws.load("hf://owner/model").cut(TEXT) == expected
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert mccws.load("hf://owner/model").cut(TEXT) == expected
    with pytest.raises(MccwsError, match=r"hf://owner/other: the hub is unreachable.* not in the cache"):
        mccws.load("hf://owner/other")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("owner/missing", "no such repository"),
        ("owner/model@v9", "no revision 'v9'"),
        ("owner/empty", "not an mccws model: the repository has no model.json"),
        ("owner/other", "not an mccws model .'format_version' is missing"),
        ("owner/partial", "has no weights-"),
        ("owner/newer", "Upgrade mccws"),
        ("owner", "expected hf://OWNER/NAME"),
        ("owner/model/directory", "expected hf://OWNER/NAME"),
        ("owner/two words", "Repo id must"),
    ],
)
def test_errors_name_the_model_and_the_cause(hub, name, message):
    with pytest.raises(MccwsError, match=f"^hf://{name}: .*{message}"):
        mccws.load_tagger(f"hf://{name}")


def test_an_unreachable_hub_is_reported(hub, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # The client's backoff between retries.
    hub.shutdown()
    hub.server_close()
    with pytest.raises(MccwsError, match="hf://owner/model: the hub is unreachable"):
        mccws.load("hf://owner/model")


def test_a_teacher_resolves_to_its_download(hub, tmp_path):
    config = Config.model_validate({"teacher": "hf://owner/model"}, context={"directory": tmp_path})
    assert (config.teacher[0] / "model.json").read_bytes() == FILES["model.json"]


def test_fine_tuning_from_the_hub(hub, run, write, tmp_path):
    options = ["--manifest", MODEL.parent / "tuning" / "manifest.yaml", "--config", write("c.yaml", "passes: 1")]
    status, _, errors = run("train", "--from", "hf://owner/model", "--out", tmp_path / "out", *options)
    assert status == 0, errors
    assert "base" in json.loads((tmp_path / "out" / "model.json").read_bytes())["provenance"]


def test_the_command_uses_hf_endpoint(hub, python):
    result = python("-m", "mccws", "segment", "--model", "hf://owner/model", input=TEXT.encode(), env=os.environ)
    assert result.stdout.decode().split() == mccws.load(MODEL).cut(TEXT), result.stderr
    assert "model.json" in hub.requested_files
