"""Knowing the folders that our commands wrote, so that their files never pass for input."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

OUTPUT_MARK = ".agri-mmdet-output"
BEST, LAST, RUN_CONFIG = "best.pth", "last.pth", "run_config.py"  # in a run's folder


def own_folder(folder: Path) -> Path:
    """Make a folder that later commands know as output."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / OUTPUT_MARK).touch()
    return folder


def output_below(root: Path) -> Callable[[Path], bool]:
    """What tells whether a file lies in our output. `root` itself was asked for, so is none."""

    @cache
    def is_output(folders: tuple[str, ...]) -> bool:
        return len(folders) > len(root.parts) and (
            Path(*folders, OUTPUT_MARK).exists() or is_output(folders[:-1])
        )

    return lambda file: is_output(file.parts[:-1])
