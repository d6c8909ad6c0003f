"""Time calls in this process."""

import time
from collections.abc import Callable, Sequence
from statistics import median

type Job = Callable[[], object]


def time_jobs(*jobs: Job, round_count: int = 5) -> list[float]:
    """Return the median wall seconds of each job. The jobs are interleaved, so that drift affects them equally."""
    durations: list[list[float]] = [[] for _ in jobs]
    for _ in range(round_count):
        for job, job_durations in zip(jobs, durations, strict=True):
            start_time = time.perf_counter()
            result = job()
            job_durations.append(time.perf_counter() - start_time)
            del result  # Deallocation is not timed.
    return [median(job_durations) for job_durations in durations]


def make_loop(function: Callable[[str], object], texts: Sequence[str]) -> Job:
    """Return a job that calls `function` on each text and discards the results."""

    def run_loop() -> None:
        for text in texts:
            function(text)

    return run_loop
