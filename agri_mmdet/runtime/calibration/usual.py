"""What the training photos were like, as the network saw them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from agri_mmdet.runtime.calibration.appearance import GRID_PATCHES, median
from agri_mmdet.runtime.calibration.lighting import Lighting
from agri_mmdet.runtime.calibration.view import ENOUGH_OBJECTS, View

KEPT_SCENES = 24
_LEAST_SPREAD = 0.03
_GREY_CHROMA = 2  # in levels; a grey JPEG has none
# A few photos show less variety than the next will have.
_LEAST_SCENE_LIMIT, _FEW_SCENES = 0.1, 1.5


def has_colour(samples: np.ndarray) -> bool:
    return bool(np.abs(np.diff(samples.T.astype(np.int16), axis=0)).max() > _GREY_CHROMA)


def scene_distance(scenes: np.ndarray, descriptors: np.ndarray) -> float:
    """From a photo's patches to those of the two most alike `scenes`, and back."""
    # By patch first: numpy is slow to reduce over a short last axis.
    by_patch = scenes.transpose(1, 0, 2).reshape(-1, scenes.shape[2])
    distances = _distances(descriptors[:GRID_PATCHES], by_patch)
    distances = distances.reshape(GRID_PATCHES, -1, len(scenes))
    both_ways = (np.sqrt(distances.min(axis=0)) + np.sqrt(distances.min(axis=1))).mean(axis=0)
    return float(np.sort(both_ways)[:2].mean())


def object_distance(objects: np.ndarray, descriptors: np.ndarray) -> float:
    """From a photo's median object to the known `objects`; NaN without both."""
    if len(descriptors) <= GRID_PATCHES or not len(objects):
        return np.nan
    return median(_distances(descriptors[GRID_PATCHES:], objects).min(axis=1)) ** 0.5


def _distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Squared, between each row of `first` and each of `second`."""
    squares = -2 * first @ second.T
    squares += np.einsum("ij,ij->i", second, second)
    squares += np.einsum("ij,ij->i", first, first)[:, None]
    return np.abs(squares, out=squares)


@dataclass(frozen=True, eq=False)
class Usual:
    lighting: Lighting
    in_colour: bool
    traits: np.ndarray  # the median of `View.traits`
    spreads: np.ndarray  # and their robust standard deviation
    edges: np.ndarray  # the median of `Patches.log_edges`
    grain: float
    confidence: float  # of a median photo
    object_confidence: float  # of a mean object
    scenes: np.ndarray  # (photos, GRID_PATCHES, 6) descriptors
    objects: np.ndarray  # (objects, 6)
    scene_limit: float  # nine in ten photos are this near to the others
    object_limit: float
    # How much smaller and larger a photo's objects may be, in log units, before it is zoomed; and
    # how much less sharp before it is sharpened. `correction` has the least of each.
    tolerances: np.ndarray = field(default_factory=lambda: np.zeros(3))

    @classmethod
    def of(cls, views: Sequence[View]) -> "Usual":
        """At least two photos, and one with an object."""
        traits = np.ma.masked_invalid([view.traits for view in views])
        centre = np.ma.median(traits, axis=0)
        spreads = 1.48 * np.ma.median(abs(traits - centre), axis=0).filled(0)
        sizes = np.concatenate([view.log_sizes for view in views])
        described = [view.patches.descriptors().round(3) for view in views]
        scenes = np.array([each[:GRID_PATCHES] for each in described[:KEPT_SCENES]])
        objects = [each[GRID_PATCHES:] for each in described[:KEPT_SCENES]]
        apart = []
        for index, own in enumerate(described):
            others = [n for n in range(len(scenes)) if n != index]
            known = np.concatenate([objects[n] for n in others])
            apart.append([scene_distance(scenes[others], own), object_distance(known, own)])
        limits = [
            np.percentile(column.compressed(), 90) if column.count() else 1.0
            for column in np.ma.masked_invalid(apart).T
        ]
        widening = 1 + _FEW_SCENES / len(views)
        return cls(
            Lighting.fit(np.array([view.log_colours for view in views])),
            all(has_colour(view.samples) for view in views),
            centre.filled(np.median(sizes)),
            np.maximum(spreads, _LEAST_SPREAD),
            np.median([view.patches.log_edges for view in views], axis=0),
            float(np.median([view.patches.log_grain for view in views])),
            float(np.median([view.confidence for view in views])),
            sum(view.confidence for view in views) / len(sizes),
            scenes,
            np.concatenate(objects),
            max(widening * float(limits[0]), _LEAST_SCENE_LIMIT),
            max(widening * float(limits[1]), _LEAST_SCENE_LIMIT / 2),
        )

    @property
    def little_confidence(self) -> float:
        """A photo under this may be empty, or hold what the network cannot see."""
        return min(ENOUGH_OBJECTS * self.object_confidence, self.confidence / 3)

    def sureness(self, view: View) -> float:
        """The confidence of a photo's mean object, as a share of the usual one."""
        return view.confidence / max(len(view.sure), 1) / self.object_confidence

    def departures(self, view: View) -> np.ndarray:
        differences = view.traits - self.traits
        return np.where(np.isnan(differences), 0, differences)
