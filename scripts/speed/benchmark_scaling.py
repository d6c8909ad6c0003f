"""Time training on ten times the text, in results/training.md. Requires Linux."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import read_last_metrics
from scripts.measurement.corpora import open_registry, warm_training_caches
from scripts.measurement.results import Row, divide_cells, format_table, write_section

SIZE_METHOD = (
    "One epoch of the `fast` preset on the ten corpora, on two cores with warm caches. The larger manifest lists each "
    "training file ten times, so the lexicon does not grow as it would with new text. Anonymous memory is the peak of "
    "`RssAnon`, which excludes memory-mapped files."
)
SIZE_HEADER = ("characters", "entire command, s", "loop, s", "anonymous memory, GB")


def measure_anonymous_memory(*command: object) -> tuple[float, float]:
    """Run `command`, and return its wall seconds and its peak `RssAnon` in GB."""
    start_time, peak_kib = time.perf_counter(), 0
    with subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if match := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak_kib = max(peak_kib, int(match[1]))
            time.sleep(0.05)
    if process.returncode:
        sys.exit(f"exit code {process.returncode}: {' '.join(map(str, command))}")
    return time.perf_counter() - start_time, peak_kib * 1024 / 1e9


def time_copies(manifest: Path, directory: Path, copy_count: int) -> Row:
    config_path, model_directory = directory / "config.yaml", directory / f"copies-{copy_count}"
    config_path.write_text("passes: 1\npatience: 0")
    source, repeated_manifest = open_registry(manifest).manifest, directory / "manifest.yaml"
    corpora = {
        name: source.corpora[name].model_dump(mode="json", exclude_defaults=True) for name in source.select(None)
    }
    for entry in corpora.values():
        entry["train"] *= copy_count
    repeated_manifest.write_text(json.dumps({"folder": str(source.folder.absolute()), "corpora": corpora}))
    options = ("--manifest", repeated_manifest, "--config", config_path, "--out", model_directory)
    seconds, peak_gigabytes = measure_anonymous_memory(sys.executable, "-m", "mccws", "train", *options)
    metrics = read_last_metrics(model_directory)
    return f"{metrics['characters']:,}", seconds, metrics["seconds"], peak_gigabytes


def main() -> None:
    manifest = create_parser(__doc__).parse_args().manifest
    warm_training_caches(manifest)
    with TemporaryDirectory() as directory:
        small, large = (time_copies(manifest, Path(directory), count) for count in (1, 10))
    size_rows = [small, large, ("ratio", *divide_cells(large[1:], small[1:]))]
    write_section("training.md", "Corpus size", SIZE_METHOD, format_table(SIZE_HEADER, size_rows))


if __name__ == "__main__":
    main()
