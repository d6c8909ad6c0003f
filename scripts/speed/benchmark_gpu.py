"""Time training, and segmenting with a `bert` model, on a GPU and on the same machine's CPU, in results/training.md."""

import json
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import mccws
from mccws.training.config import Config
from mccws.training.config.presets import PRESETS
from mccws.training.loop import TrainingCallback, train
from mccws.training.trainer import StepMetrics
from scripts.measurement.arguments import create_parser
from scripts.measurement.corpora import open_registry, read_lines
from scripts.measurement.processes import run_python
from scripts.measurement.results import Row, format_table, write_section
from scripts.measurement.timing import make_loop, time_jobs

CORPUS, WARMUP_SECONDS, TIMED_SECONDS = "ctb", 2, 3
PRESETS_AND_BATCH_SIZES = [("fast", 8000), ("fast", 64_000), ("accurate", 32_000), ("bert", 16_000)]
TRAINING_METHOD = (
    f"Training on {CORPUS}, in characters per second over {TIMED_SECONDS} s of steps after {WARMUP_SECONDS} s of "
    "warmup. Data preparation, evaluation and saving are excluded."
)
INFERENCE_METHOD = f"Segmenting {CORPUS}'s test sentences with a `bert` model: the median of three rounds."


class ThroughputCallback(TrainingCallback):
    """Sets `characters_per_second`, and then stops training by raising TimeoutError."""

    def __init__(self) -> None:
        self._first_step_time = self._start_time = 0.0
        self._character_count = 0

    def on_step_end(self, metrics: StepMetrics) -> None:
        now = time.perf_counter()
        self._first_step_time = self._first_step_time or now
        if self._start_time:
            self._character_count += metrics.character_count
            if now - self._start_time > TIMED_SECONDS:
                self.characters_per_second = self._character_count / (now - self._start_time)
                raise TimeoutError
        elif now - self._first_step_time > WARMUP_SECONDS:
            self._start_time = now


def time_training(manifest: Path, preset: str, batch_characters: int, device: str) -> float:
    """Return the characters per second of the training steps."""
    overrides = {"batch_characters": batch_characters, "least_batches": 1, "passes": 100, "evaluations": 1}
    config, callback = Config.model_validate(PRESETS[preset] | overrides), ThroughputCallback()
    with TemporaryDirectory() as directory, suppress(TimeoutError):
        train(open_registry(manifest).load_corpora([CORPUS]), config, Path(directory), device=device, callback=callback)
    return callback.characters_per_second


def time_inference(manifest: Path, model_directory: Path, sentence_count: int) -> tuple[float, float]:
    """Return the characters per second of `cut_many` and the milliseconds of `cut`, on the visible device."""
    segmenter, lines = mccws.load(model_directory), read_lines(manifest, "test", CORPUS)[:sentence_count]
    jobs = lambda: segmenter.cut_many(lines), make_loop(segmenter.cut, lines[:30])
    batch_seconds, loop_seconds = time_jobs(*jobs, round_count=3)
    return sum(map(len, lines)) / batch_seconds, 1000 * loop_seconds / 30


def format_speeds(cpu_speed: float, gpu_speed: float) -> Row:
    return f"{round(cpu_speed, -2):,.0f}", f"{round(gpu_speed, -2):,.0f}", gpu_speed / cpu_speed


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("model", type=Path, help="a model trained with the `bert` preset")
    parser.add_argument("--sentences", type=int, help="only print the inference times for this many sentences")
    arguments = parser.parse_args()
    if arguments.sentences:
        print(json.dumps(time_inference(arguments.manifest, arguments.model, arguments.sentences)))
        return
    command = ("-m", __spec__.name, arguments.manifest, arguments.model, "--sentences", 300)
    cpu_speed, cpu_latency = json.loads(run_python(*command, environment={"CUDA_VISIBLE_DEVICES": ""}).output)
    gpu_speed, gpu_latency = time_inference(arguments.manifest, arguments.model, 3000)
    inference_rows = [
        ("`cut_many`, characters per second", *format_speeds(cpu_speed, gpu_speed)),
        ("`cut` on one sentence, ms", cpu_latency, gpu_latency, cpu_latency / gpu_latency),
    ]
    training_rows = []
    for preset, batch_characters in PRESETS_AND_BATCH_SIZES:
        speeds = (time_training(arguments.manifest, preset, batch_characters, device) for device in ("cpu", "cuda"))
        training_rows.append((f"`{preset}`", batch_characters, *format_speeds(*speeds)))
    training_table = format_table(("preset", "`batch_characters`", "CPU", "GPU", "speedup"), training_rows)
    inference_table = format_table(("call", "CPU", "GPU", "speedup"), inference_rows)
    write_section("training.md", "GPU", TRAINING_METHOD, training_table, INFERENCE_METHOD, inference_table)


if __name__ == "__main__":
    main()
