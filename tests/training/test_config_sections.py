"""The training config: its types, its sections and its documentation."""

import json
from pathlib import Path

import pytest

from mccws import MccwsError
from mccws.training.config import Config
from mccws.training.config.presets import PRESETS
from mccws.training.config.resolution import resolve_config


def test_the_manual_lists_every_setting_with_its_default():
    manual = (Path(__file__).parents[2] / "docs" / "training.md").read_text("utf-8")
    for name, default in Config().model_dump(mode="json").items():
        assert f"| `{name}` | {json.dumps(default)} | {Config.model_fields[name].description} |" in manual


def test_configs_are_typed(write):
    config = resolve_config(path=write("c.yaml", "learning_rate: 1e-3\nmarkers: no\n"))
    assert (config.learning_rate, config.markers) == (0.001, False)
    with pytest.raises(MccwsError, match=r"c\.yaml:2: unknown key 'unit'; did you mean 'units'"):
        resolve_config(path=write("c.yaml", "layers: 2\nunit: 3\n"))


@pytest.mark.parametrize(
    ("preset", "setting"),
    [
        ("template", "passes: 3"),
        ("template", "learning_rate: 0.1"),
        ("template", "units: 32"),
        ("fast", "cost: 4"),
        ("fast", "transformer_layers: 2"),
        ("bert", "layers: 2"),
        ("bert", "iterations: 5"),
    ],
)
def test_a_key_of_another_encoder_is_an_error(write, preset, setting):
    with pytest.raises(MccwsError, match=rf"c\.yaml:2: {setting.split(':')[0]}: this key is for the .* encoder"):
        resolve_config(preset, write("c.yaml", f"threads: 1\n{setting}\n"))


def test_only_the_keys_of_the_file_are_checked_against_its_encoder(write):
    config = resolve_config("accurate", write("c.yaml", "cost: 2\nencoder: templates\n"))
    assert dict(config) == dict(Config(**PRESETS["accurate"], cost=2, encoder="templates"))
    assert config.model_fields_set == {*PRESETS["accurate"], "cost", "encoder"}


def test_each_key_belongs_to_exactly_one_section():
    assert sorted(key for section in Config.__bases__ for key in section.model_fields) == sorted(Config.model_fields)
