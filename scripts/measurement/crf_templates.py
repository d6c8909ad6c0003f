"""The standard CRF++ templates for segmentation: five unigrams, three trigrams, two bigrams and transitions."""

from pathlib import Path

TEMPLATE_OFFSETS = [(-2,), (-1,), (0,), (1,), (2,), (-2, -1, 0), (-1, 0, 1), (0, 1, 2), (-1, 0), (0, 1)]


def write_template_file(path: Path) -> None:
    """Write the templates in the CRF++ format."""
    lines = (
        f"U{index:02}:" + "/".join(f"%x[{offset},0]" for offset in offsets)
        for index, offsets in enumerate(TEMPLATE_OFFSETS)
    )
    path.write_text("\n".join([*lines, "B\n"]))
