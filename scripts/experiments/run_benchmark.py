"""Run `mccws benchmark`, and copy its summary to results/experiments.md. Run it again to resume, or to add seeds.

The report of all ten corpora is also copied to results/benchmark/.
"""

import shutil

from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import run_mccws
from scripts.measurement.results import RESULTS_DIRECTORY, write_section

REPORT_DIRECTORY = RESULTS_DIRECTORY / "benchmark"
METHOD = (
    "The summary of `mccws benchmark` on the ten corpora. The [full report](benchmark/report.html), also "
    "[in JSON](benchmark/report.json), scores every test set under every marker."
)
SIGHAN_METHOD = "The same on the four corpora of the SIGHAN 2005 bakeoff alone."
SIGHAN_CORPORA = "pku,msr,as,cityu"


def extract_summary(markdown_report: str) -> list[str]:
    """Return the paragraphs of the first `##` section. The last is its table."""
    return markdown_report.split("\n## ")[1].partition("\n")[2].strip().split("\n\n")


def main() -> None:
    parser = create_parser(__doc__, output_directory="runs/benchmark")
    parser.add_argument("--seeds", type=int, default=3, help="the number of seeds")
    parser.add_argument("--sighan", action="store_true", help=f"use only {SIGHAN_CORPORA}")
    arguments = parser.parse_args()
    output_directory = arguments.out / ("sighan" if arguments.sighan else "ten")
    options = ["--seeds", arguments.seeds, "--set", "threads=1", "--errors", 0, "--out", output_directory]
    run_mccws(
        "benchmark", "--manifest", arguments.manifest, *options, *["--corpora", SIGHAN_CORPORA] * arguments.sighan
    )
    paragraphs = extract_summary((output_directory / "report.md").read_text("utf-8"))
    if arguments.sighan:
        write_section("experiments.md", "Joint training on SIGHAN 2005", SIGHAN_METHOD, paragraphs[-1])
        return
    for filename in ("report.html", "report.json"):
        shutil.copy(output_directory / filename, REPORT_DIRECTORY)
    write_section("experiments.md", "Joint training", METHOD, *paragraphs)


if __name__ == "__main__":
    main()
