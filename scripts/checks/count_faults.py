"""Run the fault-injection and bad-input tests with more trials, and count their outcomes in results/reliability.md."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

import pytest

from scripts.measurement import REPOSITORY_ROOT
from scripts.measurement.processes import run_python
from scripts.measurement.results import format_table, write_section

METHOD = (
    "{trial_count:,} trials, with no crash, no traceback and no data loss. *Resumed* means that the same command then "
    "produced the model of an uninterrupted run, byte for byte. *Refused* means an error message and exit code 1, or a "
    "`MccwsError`. *Read* means that a corrupted file was still valid and usable. A file size limit and `/dev/full` "
    "simulate a full disk. The limits are tested with 2 GB of spare address space and a timeout of 60 s."
)
HEADER = ("test", "trials", "outcomes")


def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """The pytest hook that selects the tests that record outcomes. `main` loads this module as a plugin."""
    items[:] = [item for item in items if "record_property" in item.fixturenames]


def count_outcomes(report_path: Path) -> dict[str, dict[str, Counter[str]]]:
    """Return test module -> test -> outcome counts, from the properties in a JUnit XML report."""
    counts: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for case in ElementTree.parse(report_path).iter("testcase"):
        module_name, test_name = case.attrib["classname"].rpartition(".")[2], case.attrib["name"].partition("[")[0]
        module, test = (name.removeprefix("test_").replace("_", " ") for name in (module_name, test_name))
        for outcome in case.iter("property"):
            counts[module][test][outcome.attrib["value"]] += 1
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--effort", type=int, default=5, help="the multiplier of the default trial counts")
    effort = parser.parse_args().effort
    with TemporaryDirectory() as directory:
        report_path = Path(directory, "report.xml")
        options = ("--effort", effort, "--junitxml", report_path, "-o", "junit_family=legacy")
        run_python("-m", "pytest", "-q", "-p", __spec__.name, *options, cwd=REPOSITORY_ROOT, stdout=None)
        counts = count_outcomes(report_path)
    paragraphs = []
    for module, tests in counts.items():
        rows = (
            (test, f"{outcomes.total():,}", "; ".join(f"{outcome}: {count:,}" for outcome, count in outcomes.items()))
            for test, outcomes in tests.items()
        )
        paragraphs += [f"### {module.capitalize()}", format_table(HEADER, rows)]
    trial_count = sum(outcomes.total() for tests in counts.values() for outcomes in tests.values())
    write_section("reliability.md", "Faults and bad input", METHOD.format(trial_count=trial_count), *paragraphs)


if __name__ == "__main__":
    main()
