"""Non-maximum suppression, greedy and soft."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from agri_mmdet.core.boxes import iou, overlapping_pairs
from agri_mmdet.core.onnx_session import CPU, open_session

GRAPH = Path(__file__).with_name("nms.onnx")  # written by tools/nms_graph.py
_CHUNK = 2000


@cache
def _session() -> Any:
    """ONNX Runtime's NMS is two to five times as fast as OpenCV's."""
    return open_session(GRAPH.read_bytes(), [CPU], threads=1)


def nms(boxes: np.ndarray, scores: np.ndarray, iou_threshold: float) -> np.ndarray:
    """Indices of the boxes that greedy suppression keeps, best first."""
    if len(boxes) <= _CHUNK:
        inputs = {
            "boxes": np.asarray(boxes, np.float32)[None],
            "scores": np.asarray(scores, np.float32)[None, None],
            "most": np.array([len(boxes)], np.int64),
            "iou": np.array([iou_threshold], np.float32),
        }
        return _session().run(None, inputs)[0][:, 2]
    # It compares each box with every kept one, so it gets only the best that still stand.
    waiting, parts = np.argsort(-scores, kind="stable"), []
    while len(waiting):
        chunk, waiting = waiting[:_CHUNK], waiting[_CHUNK:]
        parts.append(chunk[nms(boxes[chunk], scores[chunk], iou_threshold)])
        beaten = overlapping_pairs(boxes[parts[-1]], boxes.take(waiting, axis=0), iou_threshold)[1]
        waiting = np.delete(waiting, beaten)
    return np.concatenate(parts)


def soft_nms(
    boxes: np.ndarray,
    scores: np.ndarray,
    decay: Callable[[np.ndarray], np.ndarray],
    min_score: float,
    min_iou: float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Indices and decayed scores, best first. `decay` maps an IoU over `min_iou` to a factor."""
    rows, neighbours = overlapping_pairs(boxes, boxes, min_iou)
    factors = np.maximum(decay(iou(boxes[rows], boxes[neighbours])), 1e-30)  # -inf must stay so
    bounds = np.searchsorted(rows, np.arange(len(boxes) + 1)).tolist()
    waiting = scores.copy()
    kept: dict[int, float] = {}
    for _ in range(len(boxes)):
        best = int(waiting.argmax())
        if kept and waiting[best] < min_score:
            break
        kept[best], waiting[best] = waiting[best], -np.inf
        near = slice(bounds[best], bounds[best + 1])
        waiting[neighbours[near]] *= factors[near]
    return np.array(list(kept), np.int64), np.array(list(kept.values()), scores.dtype)


def soft_nms_decay(
    method: str, iou_threshold: float, sigma: float
) -> Callable[[np.ndarray], np.ndarray]:
    """mmcv's three methods. As there, the Gaussian one has no IoU threshold."""
    return {
        "naive": lambda overlap: overlap < iou_threshold,
        "linear": lambda overlap: np.where(overlap < iou_threshold, 1, 1 - overlap),
        "gaussian": lambda overlap: np.exp(-(overlap**2) / sigma),
    }[method]
