"""HTML pages, which work offline."""

from pathlib import Path

import jinja2

from agri_mmdet.core.files import replacing


def render(template_name: str, path: Path, /, **values: object) -> None:
    """Write a page from `templates/`, escaping every value. Generators are streamed."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("agri_mmdet.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template(template_name).generate(**values)
    with (
        replacing(path) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace") as file,
    ):
        file.writelines(page)
