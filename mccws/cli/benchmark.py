"""`mccws benchmark`."""

from pathlib import Path
from typing import Annotated

import typer

from mccws.cli.options import (
    Assignments,
    ConfigFile,
    Corpora,
    Device,
    ManifestFile,
    Preset,
    Protocol,
    parse_assignments,
)
from mccws.cli.tables import print_table


def benchmark(
    out: Annotated[Path, typer.Option(help="Output directory for the runs and the report.")],
    manifest: ManifestFile = None,
    corpora: Corpora = None,
    preset: Preset = "fast",
    config_path: ConfigFile = None,
    assignments: Assignments = None,
    protocol: Protocol = "raw",
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Train with the random seeds 0 to N - 1.")] = 3,
    device: Device = "auto",
    errors: Annotated[
        int, typer.Option(min=0, help="List the N most frequent errors per corpus; 0 omits all corpus text.")
    ] = 15,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace runs that have different settings.")] = False,
) -> None:
    """Compare single-corpus, mixed and joint training, and write a report. Repeat the command to resume."""
    from mccws.api.progress import TrainingDisplay
    from mccws.corpora.manifest import read_manifest
    from mccws.corpora.registry import Registry
    from mccws.experiments.benchmark import Benchmark
    from mccws.experiments.report import build_summary_table, write_report
    from mccws.experiments.results import Results
    from mccws.training.config.resolution import resolve_config
    from mccws.training.neural.distributed import is_main_process
    from mccws.training.provenance import describe_config

    config = resolve_config(preset, config_path, overrides=parse_assignments(assignments))
    registry = Registry(read_manifest(manifest), protocol)
    names = registry.manifest.select(corpora)
    experiment = Benchmark(registry, names, config, range(seeds), out)
    with TrainingDisplay(is_enabled=is_main_process()) as display:
        for warning in registry.list_warnings(names):
            display.log(warning)
        experiment.train_models(device, overwrite, display, display.log)
    scores = experiment.score_models(errors)
    write_report(
        Results(
            preset=preset, config=describe_config(config), protocol=protocol, seeds=[*range(seeds)], corpora=scores
        ),
        out,
    )
    summary = build_summary_table(scores)
    print_table(f"Test F1. Full report: {out / 'report.html'}", summary.header, summary.rows)
