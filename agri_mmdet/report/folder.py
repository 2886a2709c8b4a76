"""Taking an output folder or file without harming what is in it."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.outputs import OUTPUT_MARK

PICTURES = "pictures"


def claim(out: Path, files: Sequence[str], folders: Sequence[str], overwrite: bool) -> None:
    """Make `out`, unless these files or folders in it would replace something.

    `overwrite` never extends to a folder that we did not make: it may hold the user's photos.
    """
    if out.exists() and not out.is_dir():
        raise UserError(f"{out}: is a file. Give a folder as --out.")
    filled = [name for name in folders if _holds_files(out / name)]
    for name in filled:
        if not (out / name / OUTPUT_MARK).exists():
            raise UserError(f"{out / name}: holds files that we did not write. Give another --out.")
    taken = [name for name in files if (out / name).exists()] + filled
    if taken and not overwrite:
        raise UserError(
            f"{out}: already holds {', '.join(taken)}. "
            "Give another --out, or add --overwrite to replace them."
        )
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=out).close()  # to fail now, and not after the work
    except OSError as error:
        raise UserError(
            f"{out}: cannot be written ({error.strerror}). "
            "Check its permissions and the free space, or give another --out."
        ) from None


def protect_other_files(json_file: Path, our_key: str) -> None:
    """`--json annotations.json` is an easy slip, and would destroy the labels."""
    if json_file.exists() and not json_file.is_file():
        raise UserError(f"{json_file}: is not a plain file. Give --json a file name.")
    content = json_file.read_bytes() if json_file.exists() else b""
    if content and f'"{our_key}"'.encode() not in content:
        raise UserError(f"{json_file}: holds something other than figures. Give --json a new name.")


def _holds_files(folder: Path) -> bool:
    if not folder.is_dir():
        return folder.exists()
    return any(entry.name != OUTPUT_MARK for entry in folder.iterdir())
