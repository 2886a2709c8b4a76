"""From a photo to its objects: resizing, tiling, suppression and mapping back, for any back end."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from agri_mmdet.core.boxes import clip
from agri_mmdet.core.detections import Detections
from agri_mmdet.core.errors import UserError
from agri_mmdet.core.images import read_image
from agri_mmdet.core.scaling import resize
from agri_mmdet.core.suppression import nms
from agri_mmdet.core.tiles import Tile, plan_tiles
from agri_mmdet.data.annotations import Dataset
from agri_mmdet.runtime.card import ModelCard

# (H, W, 3) uint8 BGR, sides a multiple of 32 -> boxes (K, 4) and scores (K, classes), float32.
Network = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# Two tiles may place one object either side of their seam, so both keep it this far past it.
SEAM_SLACK = 0.25
# A photo this many times larger or smaller than the training ones may show them at another zoom.
OTHER_SIZE = 1.5


class Predictor:
    """A trained model. Call it with a path or a BGR array."""

    def __init__(self, network: Network, card: ModelCard) -> None:
        self.network = network
        self.card = card
        self.classes = card.classes
        self.score_thr = card.score_thr
        self.candidate_thr = card.candidate_thr

    def __call__(
        self, photo: str | Path | np.ndarray, score_thr: float | None = None
    ) -> Detections:
        image = _checked(photo) if isinstance(photo, np.ndarray) else read_image(photo)
        score_thr = self.score_thr if score_thr is None else score_thr
        factors = self._likely_factors(image.shape[1], image.shape[0])
        if len(factors) == 1:
            return self._detect(image, factors[0], score_thr)
        # The choice must not depend on the threshold asked for.
        tries = [self._detect(image, factor, min(score_thr, _EVIDENCE_THR)) for factor in factors]
        found = max(tries, key=_evidence)
        return found[found.scores >= score_thr]

    def trained_on(self, dataset: Dataset) -> bool:
        return self.card.trained_on(dataset)

    def _likely_factors(self, width: int, height: int) -> list[float]:
        """A photo of an unusual size shows either more ground or the same ground in more pixels."""
        scale = self.card.scale
        if not scale.photo_side:
            return [scale.factor]
        if abs(math.log(max(width, height) / scale.photo_side)) < math.log(OTHER_SIZE):
            return [scale.factor_for(width, height)]
        both = [scale.factor, scale.fitting(width, height)]
        if scale.fit_photo:
            return both[1:]
        # Enlarging a small crop many times over only makes texture look like objects.
        return both if both[1] <= 4 * scale.factor else both[:1]

    def _detect(self, photo: np.ndarray, factor: float, score_thr: float) -> Detections:
        height, width = photo.shape[:2]
        size = (max(1, round(width * factor)), max(1, round(height * factor)))
        image = resize(photo, factor)
        tiles = plan_tiles(*size, self.card.tile_side, self.card.scale.largest_object)
        parts = [self._detect_in_tile(image, tile, score_thr) for tile in tiles]
        boxes, scores, labels, at_seam = (np.concatenate(c) for c in zip(*parts, strict=True))
        kept = ~at_seam
        for label in np.unique(labels[at_seam]):
            rivals = np.flatnonzero(at_seam & (labels == label))
            overlap = self.card.suppression.iou_threshold
            kept[rivals[nms(boxes[rivals], scores[rivals], overlap)]] = True
        to_photo = np.array([width / size[0], height / size[1]] * 2, np.float32)
        boxes = clip(boxes * to_photo, width, height)
        kept = np.flatnonzero(kept & (boxes[:, 2:] > boxes[:, :2]).all(axis=1))
        order = kept[np.argsort(-scores[kept], kind="stable")]
        return Detections(boxes, scores, labels, self.classes)[order]

    def _detect_in_tile(
        self, image: np.ndarray, tile: Tile, score_thr: float
    ) -> tuple[np.ndarray, ...]:
        boxes, scores, labels = self.card.suppression(*self.network(tile.cut(image)), score_thr)
        boxes = boxes + np.array(tile.window[:2] * 2, np.float32)
        depth = tile.depth(boxes)
        mine = depth > -SEAM_SLACK
        return boxes[mine], scores[mine], labels[mine], depth[mine] < 2 * SEAM_SLACK


_EVIDENCE_THR = 0.25


def _evidence(found: Detections) -> float:
    """At the right scale a model is sure of many objects; at the wrong one, unsure of more."""
    return float((found.scores[found.scores >= _EVIDENCE_THR] ** 4).sum())


def _checked(image: np.ndarray) -> np.ndarray:
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise UserError(
            f"A photo must be an (H, W, 3) uint8 BGR array, not {image.shape} {image.dtype}."
        )
    return image
