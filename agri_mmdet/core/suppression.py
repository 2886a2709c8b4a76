"""From a network's many candidate boxes to one box an object. Nothing here caps the count."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from agri_mmdet.core.boxes import iou, overlapping_pairs, to_xywh

SAME_OBJECT_IOU = 0.7
# A second class for one object still earns AP, but must stay under any counting threshold.
RIVAL_CLASS_WEIGHT = 0.04
# Only candidates with this share of the winner's score vote on its edges.
VOTER_SHARE = 0.5


def nms(boxes: np.ndarray, scores: np.ndarray, iou_threshold: float) -> np.ndarray:
    """Indices of the boxes that greedy suppression keeps, best first."""
    kept = cv2.dnn.NMSBoxes(to_xywh(boxes).astype(np.float64), scores, 0.0, iou_threshold)  # type: ignore[arg-type]
    return np.asarray(kept, np.int64).reshape(-1)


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


@dataclass(frozen=True)
class Suppression:
    iou_threshold: float = 0.5
    sigma: float | None = None  # if set, Gaussian Soft-NMS: overlaps lose score, not their place
    vote_iou: float | None = None  # if set, a kept box is the mean of the candidates this close

    def __call__(
        self, boxes: np.ndarray, class_scores: np.ndarray, score_thr: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Candidates (K, 4) and (K, classes) -> boxes, scores and labels, best first."""
        floor = score_thr * VOTER_SHARE if self.vote_iou else score_thr
        rows, labels = np.divmod(np.flatnonzero(class_scores > floor), class_scores.shape[1])
        boxes, scores = boxes[rows], class_scores[rows, labels]
        present = np.unique(labels)
        if not len(present):
            return boxes, scores, labels
        parts = [
            self._one_class(boxes[labels == c], scores[labels == c], score_thr) for c in present
        ]
        boxes, scores = (np.concatenate(column) for column in zip(*parts, strict=True))
        labels = np.repeat(present, [len(part[0]) for part in parts])
        if len(present) > 1:
            scores = _demote_rivals(boxes, scores, labels)
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= score_thr)]
        return boxes[order], scores[order], labels[order]

    def _one_class(
        self, boxes: np.ndarray, scores: np.ndarray, score_thr: float
    ) -> tuple[np.ndarray, np.ndarray]:
        strong = scores >= score_thr
        strong_boxes, strong_scores = boxes[strong], scores[strong]
        if self.sigma:
            kept, kept_scores = soft_nms(
                strong_boxes, strong_scores, self._decay, score_thr, self.iou_threshold
            )
        else:
            kept = nms(strong_boxes, strong_scores, self.iou_threshold)
            kept_scores = strong_scores[kept]
        kept_boxes = strong_boxes[kept]
        if self.vote_iou:
            kept_boxes = _vote(kept_boxes, kept_scores, boxes, scores, self.vote_iou)
        return kept_boxes, kept_scores

    def _decay(self, overlap: np.ndarray) -> np.ndarray:
        return np.exp(-(overlap**2) / self.sigma)


def _vote(
    kept: np.ndarray, kept_scores: np.ndarray, boxes: np.ndarray, scores: np.ndarray, min_iou: float
) -> np.ndarray:
    winners, voters = overlapping_pairs(kept, boxes, min_iou)
    weights = scores[voters] * (scores[voters] > VOTER_SHARE * kept_scores[winners])
    shifts = (boxes[voters] - kept[winners]) * weights[:, None]
    sums = np.stack([np.bincount(winners, edge, len(kept)) for edge in shifts.T], axis=1)
    totals = np.maximum(np.bincount(winners, weights, len(kept)), 1e-12)
    return (kept + sums / totals[:, None]).astype(np.float32)


def _demote_rivals(boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """An object that fits two classes is counted once, under the likelier."""
    one, other = overlapping_pairs(boxes, boxes, SAME_OBJECT_IOU)
    beaten = (scores[one] < scores[other]) | ((scores[one] == scores[other]) & (one > other))
    scores[np.unique(one[beaten & (labels[one] != labels[other])])] *= RIVAL_CLASS_WEIGHT
    return scores
