"""The working scale: how much a photo is resized before a model sees it."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class WorkingScale:
    factor: float = 1.0  # for a photo like the training ones
    photo_side: float = 0.0  # their longer side in pixels; 0 if unknown
    # Whether objects grew with the photo in training (portraits of one pest), rather than keeping
    # their size in pixels (traps, aerial views).
    fit_photo: bool = False
    largest_object: float = 128.0  # in working pixels; sets the overlap of tiles
    typical_object: float = 32.0  # the median square root of the area, in working pixels

    def fitting(self, width: int, height: int) -> float:
        """The factor that makes this photo as large as the training ones were."""
        return self.factor * self.photo_side / max(width, height)

    def factor_for(self, width: int, height: int) -> float:
        return self.fitting(width, height) if self.fit_photo else self.factor


def resize(image: np.ndarray, factor: float) -> np.ndarray:
    height, width = image.shape[:2]
    size = (max(1, round(width * factor)), max(1, round(height * factor)))
    if size == (width, height):
        return image
    # Bilinear is several times faster, and skips no pixel down to half size.
    return cv2.resize(
        image, size, interpolation=cv2.INTER_AREA if factor < 0.5 else cv2.INTER_LINEAR
    )
