"""Renders plots as SVG. Labels are text elements, because matplotlib's fonts have no Chinese glyphs."""

import io
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from mccws.errors import MccwsError
from mccws.experiments.results import CorpusResult
from mccws.system.escaping import escape_controls

_COLORS = {"alone": "#d55e00", "joint": "#0072b2"}


def render_svg(figure: Figure) -> str:
    """Return `figure` as a reproducible <svg> element that can be embedded in HTML."""
    output = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "mccws"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(output, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return escape_controls(output.getvalue()[output.getvalue().index("<svg") :])


def plot_learning_curves(corpora: dict[str, CorpusResult]) -> str:
    """Plot dev F1 against training progress, with one subplot per corpus."""
    column_count = min(len(corpora), 5)
    row_count = -(-len(corpora) // column_count)
    figure = Figure((2.2 * column_count + 0.6, 2 * row_count + 0.7), layout="constrained")
    for index, (name, result) in enumerate(corpora.items(), 1):
        axes = figure.add_subplot(row_count, column_count, index, title=name, xlim=(0, 100))
        for condition, curves in result["curves"].items():
            for seed, curve in enumerate(curves):
                characters, f1 = np.transpose(curve)
                label = condition if index == 1 and not seed else None
                axes.plot(100 * characters / characters[-1], f1, ".-", color=_COLORS[condition], alpha=0.7, label=label)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    figure.supxlabel("training progress (%)", fontsize="medium")
    figure.supylabel("dev F1", fontsize="medium")
    return render_svg(figure)


def plot_gain_by_size(corpora: dict[str, CorpusResult]) -> str:
    """Plot the F1 gain from joint training, with its confidence interval, against corpus size."""
    figure = Figure((7.5, 3.8), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="training words", ylabel="test F1, joint minus alone")
    axes.axhline(0, color="gray", linewidth=0.8)
    for index, (name, result) in enumerate(sorted(corpora.items(), key=lambda item: item[1]["training_words"])):
        size, (low, high) = result["training_words"], result["gain_interval"]
        axes.plot([size, size], [low, high], [size], [result["gain"]], "o", color=_COLORS["joint"])
        # Alternate the labels above and below, so that those of similar-sized corpora do not overlap.
        label_y, label_offset = (low, -12) if index % 2 else (high, 5)
        axes.annotate(name, (size, label_y), (0, label_offset), textcoords="offset points", ha="center")
    axes.margins(y=0.12)
    return render_svg(figure)


def plot_markers(names: Sequence[str], embeddings: np.ndarray) -> str:
    """Plot the t-SNE projection of the marker `embeddings`, labeled with the criterion `names`."""
    from sklearn.manifold import TSNE

    if len(embeddings) < 3 or not embeddings.any():
        raise MccwsError(f"--plot needs markers for at least 3 criteria; the model has {embeddings.any(axis=1).sum()}")
    points = TSNE(perplexity=min(3, len(embeddings) - 1), method="exact", random_state=0).fit_transform(embeddings)
    figure = Figure((5.5, 5), layout="constrained")
    axes = figure.add_subplot(title="Marker embeddings (t-SNE)", xticks=[], yticks=[])
    axes.scatter(*points.T, color=_COLORS["joint"])
    for name, point in zip(names, points, strict=True):
        axes.annotate(name, point, (5, 5), textcoords="offset points", parse_math=False)
    axes.margins(0.15)
    return render_svg(figure)
