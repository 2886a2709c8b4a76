"""`agri-mmdet cam`."""

from pathlib import Path
from typing import Any

import click

from agri_mmdet.cli.failures import exit_naming
from agri_mmdet.cli.options import overwrite_option, score_thr_option
from agri_mmdet.cli.progress import progress


@click.command("cam")
@click.argument("model")
@click.argument("photos", metavar="PHOTO...", nargs=-1, required=True, type=Path)
@click.option("--out", required=True, type=Path, metavar="DIR", help="Folder for the pictures.")
@click.option("--layer", metavar="NAME", help="Such as backbone.stages.2.  [default: neck]")
@click.option(
    "--method", type=click.Choice(["layercam", "gradcam"]), default="layercam", show_default=True
)
@click.option("--class", "class_name", metavar="NAME", help="Show one class alone.")
@score_thr_option
@overwrite_option
def command(model: str, photos: tuple[Path, ...], out: Path, **options: Any) -> None:
    """Draw class activation maps: where the model sees the objects that it counts."""
    from agri_mmdet.api.cam import MAPS, cam

    result = cam(model, photos, out, progress=progress, **options)
    click.echo(f"Pictures: {click.format_filename(out / MAPS)}")
    exit_naming(result.failures)
