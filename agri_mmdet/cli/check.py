"""`agri-mmdet check`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agri_mmdet.cli.options import data_argument, rename_option

if TYPE_CHECKING:
    from agri_mmdet.data.annotations import Dataset

_EXAMPLES = 3
_MOST_CLASSES = 30


@click.command()
@data_argument
@click.option(
    "--model",
    metavar="NAME",
    default="fieldnet",
    show_default=True,
    help="Warn of objects too small or too crowded for this model.",
)
@click.option("--json", "json_file", type=Path, metavar="FILE", help="Write every finding as JSON.")
@click.option("--out", type=Path, metavar="DIR", help="Write check.html, with plots and photos.")
@rename_option
def command(
    data: tuple[Path, ...],
    model: str,
    json_file: Path | None,
    out: Path | None,
    rename: tuple[str, ...],
) -> None:
    """Report what is in a dataset and what is wrong with it.

    DATA is a folder or an annotation file: VOC, COCO, YOLO, LabelMe, CVAT, Label Studio, VIA,
    Create ML, DOTA, UCAS-AOD or CSV; or an orthomosaic with a GeoPackage, GeoJSON or shapefile.
    Several are read as one set.
    The exit status is 1 if a label or a labelled photo cannot be used.
    """
    from agri_mmdet.api.check import check

    result = check(data, model=model, rename=rename, json_file=json_file, out=out)
    _print_contents(result.summary)
    _print_problems(result.dataset)
    if result.report:
        click.echo(f"\nReport: {click.format_filename(result.report)}")
    sys.exit(1 if result.dataset.failures else 0)


def _print_contents(summary: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Table

    from agri_mmdet.data.analysis.summary import FEW_OBJECTS, remarks

    formats = " and ".join(summary["formats"])
    click.echo(
        f"{summary['images']:,} photos and {summary['boxes']:,} boxes, from {formats} labels"
    )
    splits = summary["splits"]
    table = Table("", box=None, pad_edge=False)
    for heading in (*splits, "all"):
        table.add_column(heading, justify="right")
    columns = [*splits.values(), summary]
    table.add_row("photos", *(f"{column['images']:,}" for column in columns), style="dim")
    for name in list(summary["classes"])[:_MOST_CLASSES]:
        table.add_row(name, *(f"{column['classes'][name]:,}" for column in columns))
    Console(markup=False, emoji=False, highlight=False).print(table)
    if len(summary["classes"]) > _MOST_CLASSES:
        click.echo(f"... and {len(summary['classes']) - _MOST_CLASSES} more classes")
    if rare := summary["rare_classes"]:
        more = f" and {len(rare) - _MOST_CLASSES} more" * (len(rare) > _MOST_CLASSES)
        names = ", ".join(rare[:_MOST_CLASSES])
        click.echo(f"Rare, with under {FEW_OBJECTS} objects to train on: {names}{more}")
    spreads = {"Object size, px": "object_size_px", "Objects a photo": "objects_per_image"}
    for title, key in spreads.items():
        if summary[key]:
            click.echo("{}: {min:g} to {max:g}, median {median:g}".format(title, **summary[key]))
    if summary["ignored_boxes"]:
        click.echo(f"Ignored (difficult or crowd) boxes, not counted: {summary['ignored_boxes']:,}")
    for remark in remarks(summary):
        click.echo(remark)


def _print_problems(dataset: "Dataset") -> None:
    from agri_mmdet.data.analysis.summary import grouped_problems

    if not dataset.problems:
        click.echo("\nNo problems found.")
    for title, is_failure, problems in grouped_problems(dataset):
        click.secho(f"\n{title}: {len(problems):,}", fg="red" if is_failure else "yellow")
        shown = problems if is_failure else problems[:_EXAMPLES]
        for problem in shown:
            click.echo(f"  {problem}")
        if len(problems) > len(shown):
            click.echo(f"  ... and {len(problems) - len(shown):,} more; --json lists them all")
