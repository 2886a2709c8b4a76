"""Finding the configs that ship with the package."""

from pathlib import Path

from agri_mmdet.core.errors import UserError

_PACKAGE = Path(__file__).parent
# A wheel holds them under .mim; a checkout, beside the package.
ROOT = _PACKAGE / ".mim" if (_PACKAGE / ".mim" / "configs").is_dir() else _PACKAGE.parent


def shipped_configs() -> dict[str, Path]:
    files = [*sorted(ROOT.glob("configs/*.py")), *sorted(ROOT.glob("projects/*/*.py"))]
    return {file.stem: file for file in files}


def find_config(name: str | Path) -> Path:
    """`name` is a path, or the stem of a shipped config."""
    if Path(name).is_file():
        return Path(name)
    if file := shipped_configs().get(Path(name).stem):
        return file
    main = ", ".join(file.stem for file in sorted(ROOT.glob("configs/*.py")))
    raise UserError(f"{name}: no such config. Give a path, or one of: {main}.")
