"""Detecting in one photo under many suppression settings, with one pass of the network."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from agri_mmdet.core.detections import Detections
from agri_mmdet.core.images import Photo
from agri_mmdet.core.suppression import Suppression
from agri_mmdet.runtime.predictor import Predictor


def detect_under(
    predictor: Predictor, photo: Photo, settings: Sequence[Suppression]
) -> list[Detections]:
    seen: dict[tuple, tuple[np.ndarray, np.ndarray]] = {}

    def network(tile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        key = (tile.shape, tile.tobytes())
        if key not in seen:
            seen[key] = predictor.network(tile)
        return seen[key]

    def under(suppression: Suppression) -> Predictor:
        changed = copy(predictor)
        changed.network, changed.card = network, replace(predictor.card, suppression=suppression)
        return changed

    # Judged once, so that the settings differ in nothing else.
    conditions = under(predictor.card.suppression).conditions(photo)
    return [under(each)(photo, predictor.candidate_thr, conditions=conditions) for each in settings]
