"""The `mccws train` command."""

from pathlib import Path
from typing import Annotated

import typer

from mccws.cli.options import Assignments, ConfigFile, Corpora, Device, ManifestFile, Protocol, parse_assignments
from mccws.cli.tables import print_table


def train(
    out: Annotated[Path, typer.Option(help="The model directory to write.")],
    manifest: ManifestFile = None,
    corpora: Corpora = None,
    preset: Annotated[
        str | None, typer.Option(help="fast, accurate, paper, template, bert, ner, pos or tune. Default: by the task.")
    ] = None,
    start: Annotated[
        str | None, typer.Option("--from", help="Fine-tune this model directory, `bundled` or `open`.")
    ] = None,
    pos: Annotated[bool, typer.Option("--pos", help="Learn parts of speech together with the words.")] = False,
    config: ConfigFile = None,
    assignments: Assignments = None,
    protocol: Protocol = "raw",
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same model.")] = 0,
    device: Device = "auto",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model or another run in --out.")] = False,
    tensorboard: Annotated[
        bool, typer.Option("--tensorboard", help="Write TensorBoard event files to OUT/tensorboard.")
    ] = False,
) -> None:
    """Train one model on all the corpora. Run it again to resume."""
    overrides = parse_assignments(assignments)

    from mccws.api import training

    result = training.train(
        manifest,
        out,
        preset=preset,
        config=config,
        overrides=overrides,
        corpora=corpora,
        base=start or None,
        pos=pos,
        protocol=protocol,
        seed=seed,
        device=device,
        overwrite=overwrite,
        tensorboard=tensorboard,
    )

    from mccws.training.neural.distributed import is_main_process

    if is_main_process() and start:
        header = ("criterion", "started from", "set", "F1 before", "F1 after")
        print_table(f"Saved in {out}", header, result.score_changes)
        header = ("criterion", "text", "boundaries", "changed", "%")
        print_table("Changes at unlabeled boundaries", header, result.boundary_changes)
    elif is_main_process():
        rows = [*result.evaluation["dev_f1"].items(), ("mean", result.evaluation["mean_dev_f1"])]
        print_table(f"Saved in {out}", ("criterion", "dev F1"), rows)
