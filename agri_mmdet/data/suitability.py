"""Whether a model's finest grid can resolve a dataset's objects."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agri_mmdet.core.errors import UserError
from agri_mmdet.data.annotations import Dataset, LabelledPhoto, Problem

_MIN_VISIBLE_PX = 8
_TOLERATED_SHARE = 0.1
_FIELDNET_MAX_ENLARGEMENT = 2


@dataclass(frozen=True)
class Grid:
    stride: int  # of the finest output
    input_side: int | None  # None where the model chooses its scale from the objects

    def scale(self, photo: LabelledPhoto) -> float:
        if self.input_side is None:
            return _FIELDNET_MAX_ENLARGEMENT
        return self.input_side / max(photo.width, photo.height)


# By the first word of a config's name.
GRIDS = {
    "fieldnet": Grid(8, None),
    "grain": Grid(8, 416),
    "aircraft": Grid(4, 416),
    "rice": Grid(4, 1333),
    "logs": Grid(16, 608),
    "silk": Grid(4, 300),
}


def grid_of(model: str) -> Grid:
    if grid := GRIDS.get(Path(model).stem.partition("_")[0]):
        return grid
    raise UserError(
        f"{model}: the input size and stride of this model are not known. "
        f"Give a config whose name starts with one of: {', '.join(GRIDS)}."
    )


def suitability_problems(dataset: Dataset, model: str, data: str) -> list[Problem]:
    """Warnings for when over a tenth of the objects are smaller than a cell, or share one."""
    grid = grid_of(model)
    smallest = max(grid.stride, _MIN_VISIBLE_PX)
    total = small = crowded = 0
    for photo in dataset.photos:
        boxes = photo.boxes[~photo.ignored] * grid.scale(photo)
        cells = (boxes[:, :2] + boxes[:, 2:]) // (2 * grid.stride)
        total += len(boxes)
        small += int(np.count_nonzero((boxes[:, 2:] - boxes[:, :2]).max(axis=1) < smallest))
        crowded += len(boxes) - len(set(map(tuple, cells.tolist())))
    if grid.input_side is None:
        seen = f"even at {_FIELDNET_MAX_ENLARGEMENT} times their size"
        remedy = "Photograph them closer, or at a higher resolution."
    else:
        seen = f"once {model} has resized the photos to {grid.input_side} px"
        remedy = "Use fieldnet, which chooses its scale from the objects."
    findings = {
        "too_small": (small, f"are under {smallest} px long"),
        "too_crowded": (crowded, f"fall in the same {grid.stride} px cell as another"),
    }
    return [
        Problem(kind, data, f"{count / total:.0%} of the objects {finding} {seen}. {remedy}")
        for kind, (count, finding) in findings.items()
        if count > _TOLERATED_SHARE * total
    ]
