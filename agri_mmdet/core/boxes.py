"""Geometry of xyxy boxes."""

import numpy as np

_PAIRS_FOR_BANDS, _MOST_BANDS = 1_000_000, 256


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
    return boxes.clip(0, np.array([width, height, width, height], boxes.dtype))


def to_xywh(boxes: np.ndarray) -> np.ndarray:
    return np.concatenate([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], axis=1)


def ragged_range(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join the ranges `start .. start + length`: each element's range number, and the element."""
    owners = np.arange(len(starts)).repeat(lengths)
    return owners, np.arange(len(owners)) + (starts - lengths.cumsum() + lengths).take(owners)


def overlapping_pairs(
    first: np.ndarray, second: np.ndarray, min_iou: float
) -> tuple[np.ndarray, np.ndarray]:
    """Indices of the pairs whose IoU is over `min_iou`, by row, without the whole matrix."""
    # A partner's centre is furthest off when the partner is as large as that IoU allows.
    partner = (first[:, 2:] - first[:, :2]) / max(min_iou, 1e-6)
    if min_iou < 0.5:
        partner = np.minimum(partner, (second[:, 2:] - second[:, :2]).max(axis=0, initial=0))
    reach = first + np.hstack([-partner, partner]) * (0.5 - min_iou)
    rows, columns = _points_in_boxes(reach, (second[:, :2] + second[:, 2:]) / 2)
    close = iou(first.take(rows, axis=0), second.take(columns, axis=0)) > min_iou
    return rows[close], columns[close]


def _points_in_boxes(boxes: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Indices of each box and point inside it, by box. Points are searched in order of x."""
    left, top, right, bottom = boxes.T
    keys, owners = points[:, 0], None
    if len(boxes) * len(points) > _PAIRS_FOR_BANDS:
        # Horizontal bands, laid end to end, so that a box meets only the points at its height.
        low, high = points.min(axis=0).astype(float), points.max(axis=0).astype(float)
        height = max(np.median(bottom - top), (high[1] - low[1]) / _MOST_BANDS, 1e-3)
        length = high[0] - low[0] + 1

        def band(y: np.ndarray) -> np.ndarray:
            return ((y.astype(float).clip(low[1], high[1]) - low[1]) // height).astype(int)

        keys = keys + length * band(points[:, 1])
        owners, bands = ragged_range(band(top), np.maximum(band(bottom) - band(top) + 1, 0))
        left, right = (
            x.clip(low[0] - 0.4, high[0] + 0.4)[owners] + length * bands for x in (left, right)
        )
    order = keys.argsort()
    keys = keys.take(order)
    starts = np.asarray(keys.searchsorted(left))
    rows, places = ragged_range(starts, np.maximum(keys.searchsorted(right, "right") - starts, 0))
    rows = rows if owners is None else owners.take(rows)
    y = points[:, 1].take(order).take(places)
    near = np.flatnonzero((y >= top.take(rows)) & (y <= bottom.take(rows)))
    return rows.take(near), order.take(places.take(near))
