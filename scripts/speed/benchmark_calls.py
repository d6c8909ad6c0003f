"""Benchmark the bundled model's calls and `mccws segment` against jieba, rjieba and a release, in results/speed.md."""

import gc
import os
import pickle
import random
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jieba
import rjieba

from mccws.training.data.raw_text import read_raw_text
from scripts.measurement.arguments import create_parser
from scripts.measurement.corpora import read_lines
from scripts.measurement.processes import run_python
from scripts.measurement.results import Row, format_table, write_section
from scripts.measurement.timing import Job, make_loop, time_jobs
from scripts.speed import timed_calls

METHOD = (
    "The bundled model, under its default criterion, on the ten test sets ({line_count:,} lines of "
    "{character_count:,} characters) or an even sample of them, and on [raw text](../docs/model-card.md). The tools "
    "are interleaved in one run, and a call's figure is the median of 5 rounds. Speeds are in millions of characters "
    "per second, on one core unless the row says otherwise."
)
PEER_PROGRAM = "import sys, {0}\nfor line in open(sys.argv[1], encoding='utf-8'): print(' '.join({0}.cut(line[:-1])))"
RAW_LINE_COUNT = 20_000


class Benchmark:
    """Times this checkout beside the release in the checkout `baseline`, which runs in a worker process."""

    def __init__(self, baseline: Path) -> None:
        self.baseline = baseline
        self._worker: Any = subprocess.Popen(
            [sys.executable, "-P", timed_calls.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": str(baseline.absolute())},
        )
        self.baseline_version = self._send_request(("cut", [""], {}, None))

    def compare(
        self,
        label: str,
        method: str,
        texts: Sequence[str],
        *peer_jobs: Job,
        options: Mapping[str, Any] = {},
        dictionary: tuple[str, str] | None = None,
    ) -> Row:
        """Time the job of `timed_calls.make_job` in both releases, and those of jieba and rjieba, if given."""
        self._send_request(arguments := (method, texts, options, dictionary))
        return compare_jobs(
            label, texts, timed_calls.make_job(*arguments), partial(self._send_request, None), *peer_jobs
        )

    def compare_loops(
        self, label: str, method: str, texts: Sequence[str], *peers: Callable[[str], object], **keywords: Any
    ) -> Row:
        """Like `compare`, with one call of each peer's function per text."""
        return self.compare(label, method, texts, *(make_loop(function, texts) for function in peers), **keywords)

    def _send_request(self, request: object) -> str:
        pickle.dump(request, self._worker.stdin)
        self._worker.stdin.flush()
        return self._worker.stdout.readline().decode().strip() or sys.exit("the baseline's process has ended")


def compare_jobs(label: str, texts: Sequence[str], *jobs: Job, round_count: int = 5) -> Row:
    """Time the jobs of mccws, of the baseline and, if given, of jieba and rjieba. Each job processes `texts`."""
    speeds = [sum(map(len, texts)) / seconds / 1e6 for seconds in time_jobs(*jobs, round_count=round_count)]
    return label, *speeds, *[None] * (4 - len(jobs)), *(speeds[0] / speed for speed in speeds[1:])


def time_cut(benchmark: Benchmark, lines: list[str], raw_lines: list[str], queries: list[str]) -> Iterator[Row]:
    for label, texts in (
        ("one sentence per call", lines[::2]),
        ("one line of raw text per call", raw_lines),
        ("queries of 2 to 10", queries),
        ("one line of 1M", ["".join(lines)[: 10**6]]),
    ):
        yield benchmark.compare_loops(f"`cut`, {label}", "cut", texts, jieba.lcut, rjieba.cut)
    for label, texts in (("`cut_many`", lines[::2]), ("`cut_many`, raw text", raw_lines)):
        peer_jobs = (partial(_map_to_list, function, texts) for function in (jieba.lcut, rjieba.cut))
        yield benchmark.compare(f"{label}, all cores; peers on one", "cut_many", texts, *peer_jobs)


def _map_to_list(function: Callable[[str], object], texts: Sequence[str]) -> list[object]:
    return [*map(function, texts)]


def time_other_calls(benchmark: Benchmark, lines: list[str]) -> Iterator[Row]:
    yield benchmark.compare_loops(
        "`tokenize`", "tokenize", lines, lambda line: [*jieba.tokenize(line)], rjieba.tokenize
    )
    yield benchmark.compare_loops("`tokenize` with confidence", "tokenize", lines, options={"confidence": True})
    yield benchmark.compare_loops(
        "`tokenize_for_search`", "tokenize_for_search", lines, lambda line: [*jieba.tokenize(line, "search")]
    )
    yield benchmark.compare_loops("`n_best`, 5", "n_best", lines, options={"n": 5})


def generate_terms(text: str, rng: random.Random) -> list[str]:
    """Return 100,000 terms: one in twenty is a substring of `text`; the rest are random strings of its characters."""
    han = [character for character in text[: 10**6] if "一" <= character <= "鿿"]
    terms = {"".join(han[(start := rng.randrange(len(han) - 4)) : start + 4]) for _ in range(5000)}
    while len(terms) < 100_000:
        terms.add("".join(rng.choices(han, k=rng.randint(2, 5))))
    return sorted(terms)


def time_dictionaries(
    benchmark: Benchmark, lines: list[str], queries: list[str], terms: list[str], directory: Path
) -> Iterator[Row]:
    (path := directory / "terms.txt").write_text("\n".join(terms), "utf-8")
    peer = jieba.Tokenizer()
    (load_peer := partial(peer.load_userdict, str(path)))()
    for label, dictionary_format in (("plain entries", "plain"), ("jieba-format entries", "jieba")):
        dictionary = str(path), dictionary_format
        for name, texts in (("sentences", lines), ("queries", queries)):
            yield benchmark.compare_loops(
                f"`cut`, {name}, 100,000 {label}", "cut", texts, peer.lcut, dictionary=dictionary
            )
        yield benchmark.compare(f"loading those {label}", "with_dictionary", terms, load_peer, dictionary=dictionary)


def time_segment_command(
    benchmark: Benchmark, lines: list[str], raw_lines: list[str], directory: Path
) -> Iterator[Row]:
    """Time complete processes, including startup. A peer runs a plain loop over the lines of the file."""
    path = directory / "input.txt"
    run = partial(run_python, stdout=subprocess.DEVNULL)
    segment = partial(run, "-m", "mccws", "segment", path)
    jobs = [segment, partial(segment, checkout=benchmark.baseline)]
    jobs += (partial(run, "-c", PEER_PROGRAM.format(peer), path) for peer in ("jieba", "rjieba"))
    for name, texts, round_count in (("the test sets", lines, 3), ("raw text", raw_lines, 1)):
        path.write_text("".join(line + "\n" for line in texts), "utf-8")
        label = f"`mccws segment`, {sum(map(len, texts)) / 1e6:.0f}M characters of {name}; peers on one core"
        yield compare_jobs(label, texts, *jobs, round_count=round_count)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("raw_text", type=Path, help="a directory of unlabeled text")
    parser.add_argument("baseline", type=Path, help="a checkout of another release")
    arguments = parser.parse_args()
    lines, raw_lines = (
        read_lines(arguments.manifest, "test"),
        read_raw_text([arguments.raw_text])[: 15 * RAW_LINE_COUNT].to_pylist(),
    )
    text, rng, benchmark = "".join(lines), random.Random(0), Benchmark(arguments.baseline)
    queries = [text[(start := rng.randrange(len(text))) : start + rng.randint(2, 10)] for _ in range(50_000)]
    jieba.setLogLevel("ERROR")
    jieba.initialize()
    gc.freeze()  # Otherwise the garbage collector traverses the imported libraries during every job.
    with TemporaryDirectory() as directory:
        rows = [
            *time_cut(benchmark, lines, raw_lines[:RAW_LINE_COUNT], queries),
            *time_other_calls(benchmark, lines[::8]),
            *time_dictionaries(benchmark, lines[::8], queries, generate_terms(text, rng), Path(directory)),
            *time_segment_command(benchmark, lines, raw_lines, Path(directory)),
        ]
    others = (benchmark.baseline_version, "jieba", "rjieba")
    header = ("job", "mccws", *others, *(f"times {name}" for name in others))
    method = METHOD.format(line_count=len(lines), character_count=len(text))
    write_section("speed.md", "Calls", method, format_table(header, rows))


if __name__ == "__main__":
    main()
