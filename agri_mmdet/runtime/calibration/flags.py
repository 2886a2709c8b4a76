"""Why a photo's count cannot be trusted."""

import math

import numpy as np

from agri_mmdet.runtime.calibration.appearance import DARK_LEVEL
from agri_mmdet.runtime.calibration.correction import Corrected
from agri_mmdet.runtime.calibration.usual import (
    Usual,
    has_colour,
    object_distance,
    scene_distance,
)
from agri_mmdet.runtime.calibration.view import SHARPNESS, SIZE, SURE_SHARE, Search, View
from agri_mmdet.runtime.zoom import sample

DARK, OVEREXPOSED, GREY, BLURRED = "too dark", "overexposed", "no colour", "too blurred"
SMALL, LARGE = "objects too small", "objects too large"
UNFAMILIAR = "unlike the training photos"
ADVICE = {
    DARK: "Check the camera and its lamp, or take the photo in more light.",
    OVEREXPOSED: "Take the photo with less exposure.",
    GREY: "The model was trained on colour photos. Use one.",
    BLURRED: "Clean the lens and focus, or use the photo's full-size original.",
    SMALL: "Go closer, or train on photos from this distance.",
    LARGE: "Go further back, or train on photos from this distance.",
    UNFAMILIAR: "Check that this is the right model, or train on photos like this one.",
}

BLACK_LEVEL, _WHITE_LEVEL, _MOST_GAIN = 16, 250, 8
# In log units. Blur flattens fine edges more than coarse ones, and at last leaves no detail at all.
_SOFT_EDGES, _EDGE_LOSS, _GRAIN_LOSS, _DETAIL_LOSS = -1.0, 0.4, 0.6, 1.9
_FAR_SIZE = math.log(2.3)
_PROBE_ZOOM, _PROBE_PX, _PROBE_SIZE_ERROR = 4.0, 448, 0.4
_STRANGE_SCENE, _STRANGE_OVERALL = 1.1, 2.9
_GUESSING, _MANY_GUESSES = 0.2, 8  # a share of the usual object's confidence, and a number
_PROBE_SHARE = 0.04  # of a usual photo's confidence; specks of dust give less


def highlight(samples: np.ndarray) -> int:
    """The level that all but the brightest 2% stay under."""
    rank = samples.size * 49 // 50
    return int(np.partition(samples, rank, axis=None)[rank])


def exposure_flags(view: View, usual: Usual) -> tuple[str, ...]:
    """For the photo as it came."""
    middle, light = np.exp(usual.lighting.usual.reshape(2, 3)) - DARK_LEVEL
    if highlight(view.samples) < max(light.max() / _MOST_GAIN, min(BLACK_LEVEL, light.max() / 3)):
        return (DARK,)
    if middle.min() < 0.9 * _WHITE_LEVEL and (view.samples >= _WHITE_LEVEL).mean() > 0.85:
        return (OVEREXPOSED,)
    return (GREY,) if usual.in_colour and not has_colour(view.samples) else ()


def content_flags(corrected: Corrected, usual: Usual, search: Search) -> tuple[str, ...]:
    """The likeliest reason only, as each of these faults can look like the later ones."""
    view = corrected.view
    excess = usual.departures(view)[SIZE] - corrected.log_zoom
    trained_on = usual.tolerances[int(excess > 0)]  # such as a few close-ups among far views
    if abs(excess) > max(_FAR_SIZE, 2.5 * usual.spreads[SIZE], trained_on):
        return (LARGE if excess > 0 else SMALL,)
    if _is_blurred(view, usual):
        return (BLURRED,)
    if view.confidence < usual.little_confidence and (zoom := _revealing_zoom(view, usual, search)):
        return (SMALL if zoom > 1 else LARGE,)
    return (UNFAMILIAR,) if _is_unfamiliar(view, usual) else ()


def _revealing_zoom(view: View, usual: Usual, search: Search) -> float | None:
    """A far zoom that shows objects which the usual one misses."""
    photo, size = view.photo, np.array([view.photo.width, view.photo.height])
    centre = view.sure.boxes[0].reshape(2, 2).mean(axis=0) / size if len(view.sure) else (0.5, 0.5)
    middle = sample(photo, centre, size.max() * view.factor * _PROBE_ZOOM / _PROBE_PX)
    needed = max(2 * view.confidence, usual.object_confidence, _PROBE_SHARE * usual.confidence)
    for part, zoom in ((middle, _PROBE_ZOOM), (photo, 1 / _PROBE_ZOOM)):
        probe = search(part, view.factor * zoom)
        if probe.confidence > needed and len(probe.sure) > 1:
            misfit = np.median(probe.log_sizes) - usual.traits[SIZE]
            if misfit * np.sign(zoom - 1) < _PROBE_SIZE_ERROR:
                return zoom
    return None


def _is_blurred(view: View, usual: Usual) -> bool:
    fine, middle, coarse = view.patches.log_edges
    is_soft = middle - coarse < min(_SOFT_EDGES, usual.edges[1] - usual.edges[2] - _EDGE_LOSS)
    # An empty trap has no edges either, but it keeps the grain of the usual background.
    return is_soft or fine < min(usual.grain - _GRAIN_LOSS, usual.edges[0] - _DETAIL_LOSS)


def _is_unfamiliar(view: View, usual: Usual) -> bool:
    """The scene decides where little is found. Familiar, sure objects excuse a strange one."""
    sureness = usual.sureness(view)
    counted = np.count_nonzero(view.sure.scores >= view.sure_thr / SURE_SHARE)
    is_guessing = sureness < _GUESSING and len(view.sure) >= _MANY_GUESSES and counted > 1
    if is_guessing and usual.departures(view)[SHARPNESS] > -_EDGE_LOSS / 2:
        return True
    log_gains = usual.lighting.log_gains(view.log_colours)
    log_gains *= usual.lighting.is_unusual(log_gains)
    scene, objects = _strangeness(view, usual, log_gains.mean())
    if view.confidence < usual.little_confidence:
        return scene > _STRANGE_SCENE and not _is_bare_ground(view, usual)
    if log_gains.any():
        scene, objects = np.minimum((scene, objects), _strangeness(view, usual, log_gains))
    return scene > 1 and scene * objects / np.clip(sureness, 0.3, 1) > _STRANGE_OVERALL


def _is_bare_ground(view: View, usual: Usual) -> bool:
    """Where objects covered every training photo, only its hue tells an empty background."""
    hues = scene_distance(usual.scenes[..., :3], view.patches.descriptors()[:, :3])
    is_plain = view.patches.log_edges[2] < usual.edges[2] - _GRAIN_LOSS
    return is_plain and hues < usual.scene_limit / 2


def _strangeness(view: View, usual: Usual, log_gains: np.ndarray) -> tuple[float, float]:
    """Of the scene and of the objects. One training photo in ten is over 1."""
    descriptors = view.patches.descriptors(log_gains)
    objects = object_distance(usual.objects, descriptors) / usual.object_limit
    scene = scene_distance(usual.scenes, descriptors) / usual.scene_limit
    return scene, 1 if math.isnan(objects) else objects
