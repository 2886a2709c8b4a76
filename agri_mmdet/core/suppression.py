"""From a network's many candidate boxes to one box an object."""

from dataclasses import dataclass

import numpy as np

from agri_mmdet.core.boxes import overlapping_pairs
from agri_mmdet.core.nms import nms, soft_nms, soft_nms_decay

SAME_OBJECT_IOU = 0.7
# Only candidates with this share of the winner's score vote on its edges.
VOTER_SHARE = 0.5


@dataclass(frozen=True)
class Suppression:
    """What an mmdet `test_cfg` asks for. By default nothing caps the count."""

    iou_threshold: float = 0.5
    method: str = "nms"  # or Soft-NMS's "linear" or "gaussian"; "none" if the network has done it
    sigma: float = 0.5
    soft_nms_min_iou: float = 0.0  # smaller overlaps lose no score
    min_score: float = 0.0  # whatever threshold is asked for
    class_agnostic: bool = False
    vote_iou: float | None = None  # if set, a kept box is the mean of the candidates this close
    second_class_weight: float = 1.0  # scales the lower scores of an object with several classes
    min_bbox_size: float | None = None  # in pixels of the photo
    max_per_img: int | None = None  # applied by the caller, once a photo's tiles are merged
    seams_by_class: bool = False  # as in format 1: tiles that disagree on a class both count

    def __call__(
        self, boxes: np.ndarray, class_scores: np.ndarray, score_thr: float, factor: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Candidates (K, 4) and (K, classes) -> boxes, scores and labels, best first.

        The candidates are in a photo that was resized by `factor`.
        """
        score_thr = max(score_thr, self.min_score)
        floor = score_thr * VOTER_SHARE if self.vote_iou else score_thr
        rows, labels = np.divmod(np.flatnonzero(class_scores > floor), class_scores.shape[1])
        if self.min_bbox_size is not None:
            large = (boxes[rows, 2:] - boxes[rows, :2] > self.min_bbox_size * factor).all(axis=1)
            rows, labels = rows[large], labels[large]
        boxes, scores = boxes.take(rows, axis=0), class_scores[rows, labels]
        if not len(rows):
            return boxes, scores, labels
        if self.class_agnostic or class_scores.shape[1] == 1:
            boxes, scores, labels = self._suppress(boxes, scores, labels, score_thr)
        else:
            groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
            parts = [self._suppress(boxes[g], scores[g], labels[g], score_thr) for g in groups]
            boxes, scores, labels = (np.concatenate(column) for column in zip(*parts, strict=True))
            if len(parts) > 1 and self.second_class_weight != 1:
                scores[_second_classes(boxes, scores, labels)] *= self.second_class_weight
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= score_thr)]
        return boxes[order], scores[order], labels[order]

    def merge_tiles(
        self, boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray, tiles: np.ndarray
    ) -> np.ndarray:
        """Which boxes along the seams stay. The tile that is surest of an object keeps it."""
        one, other = overlapping_pairs(boxes, boxes, self.iou_threshold)
        compete = (labels[one] == labels[other]) | self.class_agnostic
        if not self.seams_by_class:
            compete |= tiles[one] != tiles[other]
        ranks = np.argsort(np.argsort(-scores, kind="stable"))
        pairs = np.column_stack([one, other])[compete & (ranks[one] < ranks[other])]
        kept = np.ones(len(boxes), bool)
        for winner, loser in pairs[np.argsort(ranks[pairs[:, 0]])].tolist():
            if kept[winner]:
                kept[loser] = False
        return kept

    def _suppress(
        self, boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray, score_thr: float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        kept = np.flatnonzero(scores >= score_thr)
        kept_scores = scores[kept]
        if self.method == "nms":
            kept = kept[nms(boxes.take(kept, axis=0), kept_scores, self.iou_threshold)]
            kept_scores = scores[kept]
        elif self.method != "none":
            decay = soft_nms_decay(self.method, self.iou_threshold, self.sigma)
            order, kept_scores = soft_nms(
                boxes[kept], kept_scores, decay, score_thr, self.soft_nms_min_iou
            )
            kept = kept[order]
        kept_boxes = boxes[kept]
        if self.vote_iou:
            kept_boxes = _vote(kept_boxes, kept_scores, boxes, scores, self.vote_iou)
        return kept_boxes, kept_scores, labels[kept]


def _vote(
    kept: np.ndarray, kept_scores: np.ndarray, boxes: np.ndarray, scores: np.ndarray, min_iou: float
) -> np.ndarray:
    winners, voters = overlapping_pairs(kept, boxes, min_iou)
    weights = scores.take(voters)
    weights *= weights > VOTER_SHARE * kept_scores.take(winners)
    shifts = (boxes.take(voters, axis=0) - kept.take(winners, axis=0)).T * weights
    sums = np.array([np.bincount(winners, edge, len(kept)) for edge in shifts])
    totals = np.maximum(np.bincount(winners, weights, len(kept)), 1e-12)
    return (kept + (sums / totals).T).astype(np.float32)


def _second_classes(boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Indices of the boxes whose object also has a likelier class."""
    one, other = overlapping_pairs(boxes, boxes, SAME_OBJECT_IOU)
    beaten = (scores[one] < scores[other]) | ((scores[one] == scores[other]) & (one > other))
    return np.unique(one[beaten & (labels[one] != labels[other])])
