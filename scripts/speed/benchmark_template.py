"""Train the `template` preset, and benchmark its `cut` against jieba, in results/speed.md."""

from pathlib import Path
from tempfile import TemporaryDirectory

import jieba

import mccws
from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import compute_mean_score, evaluate_model, train_model
from scripts.measurement.corpora import read_lines
from scripts.measurement.results import Row, format_table, write_section
from scripts.measurement.timing import make_loop, time_jobs

METHOD = (
    "The speeds are of `cut`, one sentence per call on one core over the ten test sets, in millions of characters per "
    "second: the median of five rounds, interleaved with jieba."
)
HEADER = ("training data", "mean test F1", "training time", "peak GB", "mccws", "jieba", "times jieba")


def measure_preset(label: str, lines: list[str], *selection: object) -> Row:
    with TemporaryDirectory() as directory:
        result = train_model(Path(directory), "--preset", "template", *selection)
        f1, segmenter = compute_mean_score(evaluate_model(directory, *selection)), mccws.load(directory)
    durations = time_jobs(make_loop(segmenter.cut, lines), make_loop(jieba.lcut, lines))
    speed, jieba_speed = (sum(map(len, lines)) / seconds / 1e6 for seconds in durations)
    return label, f1, f"{result.wall_seconds:.0f} s", result.peak_bytes / 1e9, speed, jieba_speed, speed / jieba_speed


def main() -> None:
    manifest = create_parser(__doc__).parse_args().manifest
    jieba.setLogLevel("ERROR")
    lines = read_lines(manifest, "test")
    rows = [
        measure_preset("ctb", lines, "--manifest", manifest, "--corpora", "ctb"),
        measure_preset("the ten", lines, "--manifest", manifest),
    ]
    write_section("speed.md", "The `template` preset", METHOD, format_table(HEADER, rows))


if __name__ == "__main__":
    main()
