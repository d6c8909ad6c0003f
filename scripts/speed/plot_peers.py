"""Measure speed and F1 against other segmenters on pku's test set, in results/speed.md and results/peers.svg."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import jieba
import rjieba
import thulac
from matplotlib.figure import Figure

import mccws
from mccws.experiments.plots import render_svg
from scripts.measurement.arguments import create_parser
from scripts.measurement.commands import train_model
from scripts.measurement.corpora import read_sentences
from scripts.measurement.results import RESULTS_DIRECTORY, format_table, write_section
from scripts.measurement.scores import score_cut_function
from scripts.measurement.timing import make_loop, time_jobs

METHOD = (
    "pku's test set, of {character_count:,} characters, one raw line per call: the median of three interleaved rounds. "
    "mccws is the bundled model under `pku`, and the `template` preset trained on pku alone. The peers run as "
    "installed from PyPI, THULAC in its Python version. Each has its own standard, so some of their errors are "
    "disagreements.\n\n![F1 against speed](peers.svg)"
)
HEADER = ("tool", "characters per second", "F1")


def plot_speed_against_f1(rows: list[tuple[str, float, float]]) -> str:
    """Return an SVG scatter plot of rows of tool name, characters per second and F1."""
    figure = Figure((6.4, 3.4), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="characters a second, on one core", ylabel="F1 on pku")
    for name, speed, f1 in rows:
        axes.scatter(speed, f1, 60, "#0072b2" if name.startswith("mccws") else "#777777")
        axes.annotate(name, (speed, f1), (0, 8), textcoords="offset points", ha="center")
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(0.14)
    return render_svg(figure)


def load_tools(manifest: Path) -> dict[str, Callable[[str], list[str]]]:
    bundled, thulac_segmenter = mccws.load(), thulac.thulac(seg_only=True)
    with TemporaryDirectory() as directory:
        train_model(Path(directory), "--manifest", manifest, "--corpora", "pku", "--preset", "template")
        template_segmenter = mccws.load(directory)
    jieba.setLogLevel("ERROR")
    return {
        "mccws": lambda line: bundled.cut(line, "pku"),
        "mccws, template": template_segmenter.cut,
        "THULAC": lambda line: thulac_segmenter.cut(line, text=True).split(),
        "jieba": jieba.lcut,
        "rjieba": rjieba.cut,
    }


def main() -> None:
    manifest = create_parser(__doc__).parse_args().manifest
    tools, sentences = load_tools(manifest), read_sentences(manifest, "test", "pku")
    lines = [*map("".join, sentences)]
    character_count = sum(map(len, lines))
    scores = [score_cut_function(cut, sentences) for cut in tools.values()]
    durations = time_jobs(*(make_loop(cut, lines) for cut in tools.values()), round_count=3)
    rows = [*zip(tools, (character_count / seconds for seconds in durations), scores, strict=True)]
    (RESULTS_DIRECTORY / "peers.svg").write_text(plot_speed_against_f1(rows), "utf-8")
    table = format_table(HEADER, [(name, f"{speed:,.0f}", f1) for name, speed, f1 in rows])
    write_section("speed.md", "Peers", METHOD.format(character_count=character_count), table)


if __name__ == "__main__":
    main()
