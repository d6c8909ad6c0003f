"""Pairs of a segmenter and a corpus that it was not trained on, for fitting and scoring word discovery."""

from pathlib import Path

import mccws
from scripts.measurement.commands import train_model
from scripts.measurement.corpora import list_corpora, write_auxiliary_manifest


def prepare_unseen_domains(manifest: Path, output_directory: Path) -> dict[str, tuple[mccws.Segmenter, Path]]:
    """Return the segmenter and the manifest for `medical` and for `zx`.

    The bundled model was trained on zx, so a model of the other corpora is trained in `output_directory`, once.
    """
    model_directory = output_directory / "without-zx"
    if not (model_directory / "model.json").exists():
        corpora = ",".join(name for name in list_corpora(manifest) if name != "zx")
        train_model(model_directory, "--manifest", manifest, "--corpora", corpora, config={"passes": 1})
    return {
        "medical": (mccws.load(), write_auxiliary_manifest(manifest.parent, output_directory)),
        "zx": (mccws.load(model_directory), manifest),
    }
