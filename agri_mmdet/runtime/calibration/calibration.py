"""What a model card stores of the training photos, and of how degrading them lowers the scores."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from agri_mmdet.runtime.calibration.correction import MOST_SHARPENING, Corrected, correct
from agri_mmdet.runtime.calibration.flags import (
    BLACK_LEVEL,
    DARK,
    UNFAMILIAR,
    content_flags,
    exposure_flags,
    highlight,
)
from agri_mmdet.runtime.calibration.lighting import Lighting
from agri_mmdet.runtime.calibration.usual import Usual
from agri_mmdet.runtime.calibration.view import ENOUGH_OBJECTS, Search, View

_KNOTS = np.array([[1.25], [3], [5]])  # in spreads of the usual photos
SHIFT_RANGE = -3.5, 0.5


def features(corrected: Corrected, usual: Usual) -> np.ndarray:
    """All 0 for a usual photo, which so keeps the threshold that validation chose."""
    view = corrected.view
    shortfalls = -usual.departures(view) - _KNOTS * usual.spreads
    sharpening = view.sharpening / MOST_SHARPENING
    # Low scores alone may mean an empty trap. With blur, they tell how strong it is.
    doubt = -math.log(usual.sureness(view)) if len(view.sure) >= ENOUGH_OBJECTS else 0
    corrections = [max(corrected.log_zoom, 0), sharpening, sharpening * doubt]
    return np.concatenate([shortfalls.ravel().clip(0), corrections])


@dataclass(frozen=True, eq=False)
class Calibration:
    usual: Usual
    weights: np.ndarray  # of `features`

    def threshold_shift(self, corrected: Corrected) -> float:
        """In log-odds."""
        return float(np.clip(features(corrected, self.usual) @ self.weights, *SHIFT_RANGE))

    @classmethod
    def from_stored(cls, stored: dict) -> "Calibration":
        lighting = _with_arrays(Lighting, stored["usual"]["lighting"])
        usual = _with_arrays(Usual, stored["usual"] | {"lighting": lighting})
        return _with_arrays(cls, stored | {"usual": usual})


@dataclass(frozen=True, eq=False)
class Conditions:
    """How a photo is best searched. They also serve for the next frames of a video."""

    factor: float
    sharpening: float = 0
    log_gains: np.ndarray | None = None
    threshold_shift: float = 0  # in log-odds
    flags: tuple[str, ...] = ()


def assess(
    view: View, calibration: Calibration | None, search: Search, factor: float | None
) -> tuple[View, Conditions]:
    """The best view of the photo, and how it came about."""
    if calibration is None:
        is_black = not len(view.found) and highlight(view.samples) < BLACK_LEVEL
        return view, Conditions(view.factor, flags=(DARK,) * is_black)
    usual = calibration.usual
    corrected = correct(view, usual, search, factor)
    flags = exposure_flags(view, usual) or content_flags(corrected, usual, search)
    best = corrected.view
    # In a black or blank frame, or another subject, a lower threshold would only add false objects.
    is_hopeless = flags in ((DARK,), (UNFAMILIAR,)) or (flags and not len(best.sure))
    shift = 0 if is_hopeless else calibration.threshold_shift(corrected)
    return best, Conditions(best.factor, best.sharpening, corrected.log_gains, shift, flags)


def _with_arrays(kind: type, stored: dict) -> Any:
    values = {field.name: stored[field.name] for field in fields(kind) if field.name in stored}
    return kind(**{k: np.array(v, float) if isinstance(v, list) else v for k, v in values.items()})
