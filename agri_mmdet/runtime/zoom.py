"""A photo of an unusual size shows either more ground or the same ground in more pixels."""

import math

import numpy as np

from agri_mmdet.core.boxes import areas
from agri_mmdet.core.detections import Detections
from agri_mmdet.core.scaling import WorkingScale

# A photo this many times larger or smaller than the training ones is of an unusual size.
OTHER_SIZE = 1.25
# Enlarging a small crop many times over only makes texture look like objects.
MAX_ENLARGEMENT = 4
EVIDENCE_THR = 0.25
SIZE_SPREAD = 0.35  # of a photo's median object about the training one, in log size


def likely_factors(scale: WorkingScale, width: int, height: int) -> list[float]:
    if not scale.photo_side:
        return [scale.factor]
    zoom = scale.photo_side / max(width, height)
    if scale.fit_photo or 1 / OTHER_SIZE < zoom < OTHER_SIZE or zoom > MAX_ENLARGEMENT:
        return [scale.factor_for(width, height)]
    return [scale.factor, scale.fitting(width, height)]


def evidence(scale: WorkingScale, factor: float, found: Detections) -> float:
    """At the right factor a model is sure of many objects, of the size that it was trained on."""
    found = found[found.scores >= EVIDENCE_THR]
    if not len(found):
        return 0.0
    size = factor * math.sqrt(np.median(areas(found.boxes)))
    misfit = math.log(size / scale.typical_object) / SIZE_SPREAD
    return float((found.scores**4).sum()) * math.exp(-(misfit**2) / 2)
