"""Downloads the files of a model named `hf://OWNER/NAME[@REVISION]` from the Hugging Face Hub."""

import re
from pathlib import Path

from mccws.errors import MccwsError
from mccws.system.optional_libraries import require_library

_SCHEME = "hf:"
_REFERENCE = re.compile(r"(?P<repository>[^/@]+/[^/@]+)(?:@(?P<revision>.+))?")


def is_hub_path(path: Path) -> bool:
    """Return whether `path` was written as `hf://...`, which pathlib collapses to `hf:/...`."""
    return bool(path.parts) and path.parts[0].lower() == _SCHEME


def format_hub_path(path: Path) -> str:
    """Return `path` as the user wrote it."""
    return f"{_SCHEME}//{'/'.join(path.parts[1:])}"


def download_hub_file(path: Path, filename: str, commit: str | None = None) -> Path:
    """Return the cached `filename` of the repository at `path`, downloading it if necessary.

    The result's parent directory is named after its commit. `commit` overrides the revision in `path`.
    """
    require_library("huggingface_hub")
    from huggingface_hub import errors, hf_hub_download

    name = format_hub_path(path)
    if not (reference := _REFERENCE.fullmatch("/".join(path.parts[1:]))):
        raise MccwsError(f"{name}: expected hf://OWNER/NAME or hf://OWNER/NAME@REVISION")
    try:
        return Path(hf_hub_download(reference["repository"], filename, revision=commit or reference["revision"]))
    except errors.GatedRepoError:
        cause = "the repository is gated. Request access on the hub, and log in with `hf auth login`"
    except errors.RepositoryNotFoundError:
        cause = "there is no such repository. If it is private, log in with `hf auth login`"
    except errors.RevisionNotFoundError:
        cause = f"the repository has no revision {reference['revision'] or 'main'!r}"
    except errors.LocalEntryNotFoundError:
        cause = f"the hub is unreachable or HF_HUB_OFFLINE is set, and {filename} is not in the cache"
    except errors.EntryNotFoundError:
        cause = f"not an mccws model: the repository has no {filename}"
    except Exception as error:  # The client also raises its HTTP library's errors, which have no other common base.
        cause = f"cannot download {filename}: {' '.join(str(error).split())}"
    raise MccwsError(f"{name}: {cause}")
