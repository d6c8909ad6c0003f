"""`mccws warmup`. Building a wheel precompiles the kernels that `warm_up_kernels` calls."""

from collections import Counter
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

import mccws
from mccws.errors import MccwsError
from mccws.system.escaping import escape_controls

if TYPE_CHECKING:
    from mccws.model.model import Model
    from mccws.runtime.segmenter import Segmenter

# It has several lines and repeated words, so that no step is skipped for lack of input.
_TEXT = "王小明把文件传到青禾云盘了。\n青禾云盘今天有3.5%的用户马上使用GPT-4o。\n" * 2
_URL = "https://example.org/ "  # A text with a URL takes other kernels.
_DICTIONARY = ["青禾云盘", "马上\thint"]
_CRF_MODEL = "version: 100\ncost-factor: 1\nmaxid: 6\nxsize: 1\n\nB\nI\n\nU:%x[0,0]\nB\n\n0 B\n4 U:a\n\n" + "0\n" * 6


def warmup(
    models: Annotated[
        list[Path] | None, typer.Option("--model", help="Also compile for this model directory. Repeatable.")
    ] = None,
) -> None:
    """Compile the inference kernels that are neither precompiled nor cached."""
    from mccws.jit.decorators import ENTRY_POINTS
    from mccws.model.serialization import load_model
    from mccws.runtime.tagger import Tagger, open_decoder

    for decoder in (open_decoder(load_model(path)) for path in models or ()):
        if isinstance(decoder, Tagger):
            decoder.tag(_TEXT)
        else:
            _call_segmenter(decoder)
    warm_up_kernels()
    paths = [kernel._cache.find_file(signature) for kernel in ENTRY_POINTS for signature in kernel.signatures]
    if missing_count := paths.count(None):
        raise MccwsError(f"{missing_count} kernels could not be stored. Set MCCWS_CACHE to a writable directory")
    for directory, count in Counter(path.parent for path in paths).items():
        print(f"{count} kernels are in {escape_controls(str(directory))}")


def warm_up_kernels() -> None:
    """Make a call of every type that reaches an inference kernel. Add the call of each new kernel here."""
    from mccws.model.ancestry import select_default_packaged_model
    from mccws.model.serialization import BUNDLED, PACKAGED_MODELS
    from mccws.text.tags import PARTS_OF_SPEECH, TagSet

    packaged_name = select_default_packaged_model()
    template_model = _make_template_model(PACKAGED_MODELS[packaged_name])
    for segmenter in dict.fromkeys([mccws.load(), mccws.load(PACKAGED_MODELS[packaged_name])]):
        _call_segmenter(segmenter)
    _call_segmenter(mccws.Segmenter(template_model))
    if packaged_name == BUNDLED:
        mccws.load_tagger().tag(_TEXT)
    # A trained tagger decodes with other kernels than the bundled one. One label has a segmenter's four tags.
    tag_set = TagSet(PARTS_OF_SPEECH, (("n",),) * len(template_model.criteria))
    mccws.Tagger(replace(template_model, tag_set=tag_set)).tag(_TEXT)
    _call_crf_test()


def _call_segmenter(segmenter: "Segmenter") -> None:
    """Make each type of call on `segmenter`, without and with a dictionary."""
    for variant, text in product((segmenter, segmenter.with_dictionary(_DICTIONARY)), (_TEXT, _URL + _TEXT)):
        variant.cut(text)
        variant.cut_many([text, text])
        variant.cut_lines(text)
        variant.tokenize(text)
        variant.tokenize(text, confidence=True)
        variant.tokenize_for_search(text)
        variant.n_best(text, 2)
        variant.with_coarse_words().cut(text)
        variant.cut_with_space_characters(text)
    mccws.discover([_TEXT], segmenter=segmenter)


def _make_template_model(model_directory: Path) -> "Model":
    """Return a minimal model of the `template` preset, whose kernels have other signatures than a BiLSTM's."""
    import numpy as np

    from mccws.model.model import TEMPLATES
    from mccws.model.serialization import load_model

    model = load_model(model_directory)
    architecture = model.architecture._replace(encoder=TEMPLATES, templates=("U0:%x[0,0]", "U1:%x[1,0]"))
    transitions = model.weights["transitions"]
    weights = {"keys": np.arange(1, len(transitions) + 1), "features": transitions, "transitions": transitions}
    return replace(model, architecture=architecture, weights=weights)


def _call_crf_test() -> None:
    from mccws.cli import crf

    with TemporaryDirectory() as directory:
        model_path, input_path, output_path = (Path(directory, name) for name in ("model", "input", "output"))
        model_path.write_text(_CRF_MODEL, "utf-8")
        input_path.write_text("a\nb\n\nb\na\n", "utf-8")
        crf.test(model=model_path, files=[input_path], verbose=2, nbest=2, output=output_path)
