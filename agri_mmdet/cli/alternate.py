"""`agri-mmdet alternate`."""

from pathlib import Path

import click

from agri_mmdet.cli.options import minutes_option, settings_option


@click.command("alternate")
@click.argument("data", type=Path)
@click.option(
    "--model", default="rice_cascade_softnms", show_default=True, help="A two-stage config."
)
@click.option("--out", required=True, type=Path, metavar="DIR", help="For the four steps' runs.")
@minutes_option
@settings_option
def command(
    data: Path, model: str, out: Path, minutes: float | None, settings: tuple[str, ...]
) -> None:
    """Train the RPN and the heads in turn, in the rice paper's four steps.

    Repeat the command to go on after an interruption.
    """
    from agri_mmdet.plugin.studies.alternation import alternate

    click.echo(f"The whole model: {alternate(model, data, out, minutes, settings)}")
