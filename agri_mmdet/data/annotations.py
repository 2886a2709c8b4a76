"""The one annotation type that every format is read into."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass(eq=False, slots=True)
class LabelledPhoto:
    """A photo and its objects, in pixels of the upright photo."""

    path: Path
    width: int
    height: int
    boxes: np.ndarray  # (N, 4) float32 xyxy
    labels: np.ndarray  # (N,) int64, indices into the dataset's classes
    ignored: np.ndarray  # (N,) bool: `difficult` or `iscrowd`, neither object nor background


@dataclass(frozen=True)
class Problem:
    """Something that was repaired, left out, or deserves a look."""

    kind: str
    file: str
    message: str


@dataclass
class Dataset:
    classes: tuple[str, ...]
    splits: dict[str, list[LabelledPhoto]]  # "train", "val" and, if the user has one, "test"
    problems: list[Problem] = field(default_factory=list)
