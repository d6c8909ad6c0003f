"""Downloads the files that have a URL in a manifest, and verifies their hashes."""

import glob
import hashlib
import http.client
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from mccws.errors import MccwsError
from mccws.system.atomic_write import open_atomic_path, remove_stale_temporary_files

MAX_ATTEMPTS = 3
RETRY_DELAY_SECONDS = 1.0
MAX_DOWNLOAD_BYTES = 1 << 32
_TIMEOUT_SECONDS = 30

OnProgress = Callable[[int, int | None], None]  # (bytes received, total bytes if known)


def has_hash(path: Path, expected: str) -> bool:
    """Return whether `path` has the hash `expected`: `sha256:...`, or `git:...` for a git blob id."""
    algorithm, _, hex_digest = expected.partition(":")
    digest = hashlib.sha1(b"blob %d\0" % path.stat().st_size) if algorithm == "git" else hashlib.sha256()
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == hex_digest.lower()


def download(url: str, expected_hash: str | None, target: Path, on_progress: OnProgress) -> None:
    """Download `url` to `target` atomically, retrying on a network error or a mismatch with `expected_hash`."""
    remove_stale_temporary_files(target.parent, glob.escape(target.name))
    for attempt in range(MAX_ATTEMPTS):
        time.sleep(RETRY_DELAY_SECONDS * attempt)
        try:
            with open_atomic_path(target) as temporary_path:
                _stream_to_file(quote(url, safe="%/:?#[]@!$&'()*+,;="), temporary_path, on_progress)
                if expected_hash and not has_hash(temporary_path, expected_hash):
                    raise ConnectionError("the content does not match the manifest's hash")
            return
        except (ValueError, http.client.InvalidURL) as error:
            raise MccwsError(f"{url}: cannot be fetched: {error}") from None
        except (urllib.error.URLError, ConnectionError, TimeoutError, http.client.HTTPException) as error:
            cause = error.reason if type(error) is urllib.error.URLError else error
    raise MccwsError(
        f"{url}: not fetched in {MAX_ATTEMPTS} attempts ({cause}). If this machine is offline, download it elsewhere "
        f"and save it as {target}, or name another host with --mirror. Files already fetched are kept"
    )


def _stream_to_file(url: str, path: Path, on_progress: OnProgress) -> None:
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response, path.open("wb") as file:
        size = response.length
        while block := response.read(1 << 18):
            file.write(block)
            if file.tell() > MAX_DOWNLOAD_BYTES:
                raise MccwsError(f"a download may be at most {MAX_DOWNLOAD_BYTES >> 30} GB")
            on_progress(file.tell(), size)
