"""Geometry of xyxy boxes."""

import numpy as np


def areas(boxes: np.ndarray) -> np.ndarray:
    """(..., 4) -> (...)."""
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersections(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Shared area of boxes that broadcast against each other."""
    width = np.minimum(first[..., 2], second[..., 2]) - np.maximum(first[..., 0], second[..., 0])
    height = np.minimum(first[..., 3], second[..., 3]) - np.maximum(first[..., 1], second[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """IoU of boxes that broadcast; `iou(a[:, None], b)` is the matrix."""
    shared = intersections(first, second)
    return shared / np.maximum(areas(first) + areas(second) - shared, 1e-12)


def clip(boxes: np.ndarray, width: float, height: float) -> np.ndarray:
    return np.clip(boxes, 0, np.array([width, height, width, height], boxes.dtype))


def to_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], axis=1)


def ragged_range(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join the ranges `start .. start + length`: each element's range number, and the element."""
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]


def overlapping_pairs(
    first: np.ndarray, second: np.ndarray, min_iou: float
) -> tuple[np.ndarray, np.ndarray]:
    """Indices of the pairs whose IoU is over `min_iou`, by row, without the whole matrix."""
    # From IoU 0.5 each box holds the other's centre. Below that, the centre lies within a margin.
    if min_iou < 0.5:
        widest = (second[:, 2:] - second[:, :2]).max(axis=0, initial=0)
        partner = np.minimum((first[:, 2:] - first[:, :2]) / max(min_iou, 1e-6), widest)
        reach = first + np.hstack([-partner, partner]) * (0.5 - min_iou)
    else:
        reach = first
    centres = (second[:, :2] + second[:, 2:]) / 2
    order = np.argsort(centres[:, 0])
    x, y = centres[order].T
    starts = np.searchsorted(x, reach[:, 0])
    ends = np.maximum(np.searchsorted(x, reach[:, 2], "right"), starts)
    rows, places = ragged_range(starts, ends - starts)
    near = (y[places] >= reach[rows, 1]) & (y[places] <= reach[rows, 3])
    rows, columns = rows[near], order[places[near]]
    close = iou(first[rows], second[columns]) > min_iou
    return rows[close], columns[close]
