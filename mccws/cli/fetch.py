"""`mccws fetch`."""

import sys
from itertools import chain
from typing import Annotated
from urllib.parse import quote

import typer

from mccws.cli.options import Corpora, ManifestFile
from mccws.cli.standard_streams import print_diagnostic
from mccws.errors import MccwsError
from mccws.system.escaping import escape_controls


def fetch(
    manifest_path: ManifestFile = None,
    corpora: Corpora = None,
    mirror: Annotated[
        str | None, typer.Option(help="Base URL to download from; each file's path in the manifest is appended.")
    ] = None,
) -> None:
    """Download the corpora and verify their checksums. Most are licensed for research only."""
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

    from mccws.corpora.download import download, has_hash
    from mccws.corpora.manifest import read_manifest

    if mirror and not mirror.startswith(("http://", "https://")):
        raise MccwsError(f"--mirror must be an http:// or https:// URL, got {mirror!r}")
    manifest, missing_paths = read_manifest(manifest_path), []
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn(), TransferSpeedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        task = progress.add_task("")
        for name in manifest.select(corpora):
            entry = manifest.corpora[name]
            print_diagnostic(f"{name}: {entry.credit or 'no credit given'}; license: {entry.licence or 'not given'}")
            for file in chain.from_iterable(entry.sources.values()):
                if not file.path:
                    continue  # The `datasets` library downloads a dataset when it is first read.
                if file.url and not (path := manifest.locate(file.path)).exists():
                    url = f"{mirror.rstrip('/')}/{quote(file.path.as_posix())}" if mirror else file.url
                    progress.reset(task, description=escape_controls(str(file.path)))
                    download(url, file.hash, path, lambda done, size: progress.update(task, completed=done, total=size))
                if not (paths := manifest.expand(file.path)):
                    missing_paths.append(manifest.locate(file.path))
                for path in paths:
                    if file.hash and not has_hash(path, file.hash):
                        raise MccwsError(
                            f"{path}: the checksum differs from the manifest's hash; remove the file to fetch it again"
                        )
                    print_diagnostic(f"  {'verified' if file.hash else 'present'} {path}")
    if missing_paths:
        raise MccwsError(f"no such file, and the manifest gives no url: {', '.join(map(str, missing_paths))}")
