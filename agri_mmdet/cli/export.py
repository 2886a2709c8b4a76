"""`agri-mmdet export`."""

from pathlib import Path

import click

from agri_mmdet.cli.options import overwrite_option
from agri_mmdet.core.errors import UserError


@click.command("export")
@click.argument("model")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="The .onnx file.")
@overwrite_option
def command(model: str, out: Path, overwrite: bool) -> None:
    """Write a model as one ONNX file, checked against torch."""
    from agri_mmdet.core.files import replacing
    from agri_mmdet.loading import find_model, load

    if out.suffix.lower() != ".onnx":
        raise UserError(f"{out}: --out must end in .onnx.")
    if out.exists() and not overwrite:
        raise UserError(f"{out}: already exists. Choose another name, or add --overwrite.")
    source = find_model(model)
    if source.suffix.lower() == ".onnx":
        load(source)
        with replacing(out) as partial:
            partial.write_bytes(source.read_bytes())
    else:
        from agri_mmdet.plugin.inference.export import export_onnx

        export_onnx(source, out)
    click.echo(f"{out}: {out.stat().st_size / 1e6:.1f} MB")
