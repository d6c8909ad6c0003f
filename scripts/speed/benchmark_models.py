"""Compare the speed and the size of the packaged models, in results/speed.md."""

from functools import partial

import mccws
from mccws.model.serialization import find_packaged_directory
from scripts.measurement.arguments import create_parser
from scripts.measurement.corpora import read_lines
from scripts.measurement.results import divide_cells, format_table, write_section
from scripts.measurement.timing import make_loop, time_jobs

MODELS, ROUND_COUNT = ("bundled", "open"), 9
METHOD = (
    "Each model under its default criterion on the ten test sets, in millions of characters per second on one core: "
    f"the median of {ROUND_COUNT} interleaved rounds. The size is that of its weights."
)
HEADER = ("model", "`cut`", "`cut_many`", "`tokenize_for_search`", "size, MB")


def measure_weight_megabytes(name: str) -> float:
    return sum(path.stat().st_size for path in find_packaged_directory(name).glob("weights-*")) / 1e6


def main() -> None:
    lines = read_lines(create_parser(__doc__).parse_args().manifest, "test")
    segmenters = [*map(mccws.load, MODELS)]
    jobs_by_call = (
        [make_loop(segmenter.cut, lines) for segmenter in segmenters],
        [partial(segmenter.cut_many, lines, threads=1) for segmenter in segmenters],
        [make_loop(segmenter.tokenize_for_search, lines) for segmenter in segmenters],
    )
    character_count = sum(map(len, lines))
    columns = [
        [character_count / seconds / 1e6 for seconds in time_jobs(*jobs, round_count=ROUND_COUNT)]
        for jobs in jobs_by_call
    ]
    bundled_row, open_row = zip(*columns, map(measure_weight_megabytes, MODELS), strict=True)
    rows = [("`bundled`", *bundled_row), ("`open`", *open_row), ("ratio", *divide_cells(open_row, bundled_row))]
    write_section("speed.md", "The open model", METHOD, format_table(HEADER, rows))


if __name__ == "__main__":
    main()
