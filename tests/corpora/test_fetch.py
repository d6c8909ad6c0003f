"""`mccws fetch` against a server on the loopback address."""

import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mccws.corpora import download
from mccws.corpora.manifest import PUBLIC_MANIFEST

CONTENT = "我 喜欢 图书馆\n".encode() * 100


@pytest.fixture
def server(monkeypatch):
    """Serves `server.files` by path, and otherwise `server.replies` in order, repeating the last."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reply = host.files.get(self.path) or (host.replies.pop(0) if len(host.replies) > 1 else host.replies[0])
            host.requests += 1
            if isinstance(reply, int):
                return self.send_error(reply)
            self.send_response(200)
            self.send_header("Content-Length", str(max(len(reply), len(CONTENT))))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *arguments):
            pass

    monkeypatch.setattr(download, "RETRY_DELAY_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as host:
        host.replies, host.files, host.requests, host.url = [404], {}, 0, f"http://127.0.0.1:{host.server_port}"
        threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        yield host
        host.shutdown()


@pytest.fixture
def manifest(server, write):
    file = f"{{path: data/a.txt, url: '{server.url}/语 料', hash: 'sha256:{hashlib.sha256(CONTENT).hexdigest()}'}}"
    return write("m.yaml", f"corpora: {{a: {{format: words, train: {file}}}}}")


def test_retries_and_does_not_fetch_twice(run, server, manifest):
    server.replies = [500, CONTENT[:50], CONTENT]
    assert [run("fetch", "--manifest", manifest)[0] for _ in range(2)] == [0, 0]
    assert (manifest.parent / "data/a.txt").read_bytes() == CONTENT and server.requests == 3


@pytest.mark.parametrize("reply", [404, CONTENT[:50], CONTENT[::-1]], ids=["missing", "truncated", "corrupt"])
def test_a_failed_download_leaves_no_file(run, server, manifest, record_outcome, reply):
    server.replies = [reply]
    status, _, errors = run("fetch", "--manifest", manifest)
    assert status == 1 and "machine is offline" in errors and "data/a.txt" in errors
    assert not list((manifest.parent / "data").iterdir())
    record_outcome("refused")


def test_a_changed_file_is_not_overwritten(run, manifest, write):
    path = write("data/a.txt", "my corrections")
    assert "differs from" in run("fetch", "--manifest", manifest)[2] and path.read_text() == "my corrections"


def test_the_public_hashes_hold_for_the_real_files(run, server, shared, write):
    for split in ("train", "dev", "test"):
        server.files[f"/other/wtb/{split}.conll"] = gzip.decompress(
            (shared / f"corpora/wtb/{split}.conll.gz").read_bytes()
        )
    manifest = write("m.yaml", PUBLIC_MANIFEST.read_text("utf-8").replace("~/.local/share/mccws/corpora", "here"))
    assert run("fetch", "--manifest", manifest, "--corpora", "wtb", "--mirror", server.url)[0] == 0
    assert run("evaluate", "--manifest", manifest, "--corpora", "wtb")[0] == 0
