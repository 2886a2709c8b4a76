"""A photo's colour and sharpness, from small samples, so at a cost that its size does not raise."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from agri_mmdet.core.images import Photo
from agri_mmdet.core.resizing import resize

PATCH_PX = 32  # at the working scale
GRID_SIDE, OBJECT_PATCHES = 6, 12
_SAMPLED_SHARES = (np.arange(32) + 0.5) / 32  # of each side
DARK_LEVEL = 4  # added before a logarithm, as the darkest levels are mostly noise
_QUANTISATION_NOISE = 0.3
_EDGE_PATCHES = 6
# What tells scenes apart: hue above all, then brightness, contrast and fineness of texture.
_SCENE_WEIGHTS = np.array([1, 1, 1, 0.15, 0.15, 0.15])
_CHANNEL_MEANS = np.tile(np.eye(3, dtype=np.float32), (PATCH_PX**2, 1)) / PATCH_PX**2
GRID_PATCHES = GRID_SIDE**2
_STEPS = (np.arange(GRID_SIDE) + 0.5) / GRID_SIDE
_GRID = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)


def median(values: np.ndarray) -> float:
    """For a few values, numpy's own takes ten times as long, and this runs for every photo."""
    ranked = np.sort(values)
    return float(ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2


def colour_samples(photo: Photo) -> np.ndarray:
    """(N, 3) uint8: evenly spaced pixels."""
    rows, columns = np.outer(photo.pixels.shape[:2], _SAMPLED_SHARES).astype(int)
    return photo.pixels.take(rows, axis=0).take(columns, axis=1).reshape(-1, 3)


def log_colours(samples: np.ndarray) -> np.ndarray:
    """(6,): the middle tones of each channel, then its light ones, which objects hardly move."""
    ranked, tenth = np.sort(samples.T, kind="stable"), len(samples) // 10
    tones = ranked[:, 3 * tenth : 7 * tenth], ranked[:, 7 * tenth : -tenth // 2]
    return np.log(np.concatenate([t.sum(axis=1) / t.shape[1] for t in tones]) + DARK_LEVEL)


def with_gains(photo: Photo, log_gains: np.ndarray) -> Photo:
    table = np.arange(256)[:, None, None] * np.exp(log_gains)
    pixels = cv2.LUT(photo.pixels, table.round().clip(0, 255).astype(np.uint8))
    return Photo(pixels, photo.width, photo.height)


def sharpened(pixels: np.ndarray, amount: float) -> np.ndarray:
    """An unsharp mask."""
    if not amount:
        return pixels
    return cv2.addWeighted(pixels, 1 + amount, cv2.GaussianBlur(pixels, (0, 0), 1), -amount, 0)


@dataclass(frozen=True, eq=False)
class Patches:
    """Squares of the photo at the working scale: a grid over it, then the surest objects."""

    colours: np.ndarray  # (N, 3) mean BGR
    detail: np.ndarray  # (N, 3) mean absolute Laplacian at full, half and quarter resolution

    @classmethod
    def of(cls, photo: Photo, factor: float, boxes: np.ndarray) -> "Patches":
        height, width = photo.pixels.shape[:2]
        side = min(max(round(PATCH_PX / factor * width / photo.width), 1), width, height)
        boxes = boxes[:OBJECT_PATCHES] / ((photo.width, photo.height) * 2)
        # Off centre, so that the patch of a large object holds its outline.
        centres = np.concatenate([_GRID, 0.75 * boxes[:, :2] + 0.25 * boxes[:, 2:]])
        corners = (centres * (width, height) - side / 2).clip(0, (width - side, height - side))
        patches = [
            photo.pixels[y : y + side, x : x + side] for x, y in corners.astype(int).tolist()
        ]
        column = resize(np.concatenate(patches), (PATCH_PX, PATCH_PX * len(patches)))
        # OpenCV is slow on many short rows, hence the reshaping and the transposing.
        count = len(patches)
        grey = cv2.cvtColor(column.reshape(count, -1, 3), cv2.COLOR_BGR2GRAY)
        row = cv2.transpose(grey.reshape(-1, PATCH_PX)).astype(np.float32)
        detail = np.empty((count, 3), np.float32)
        for level, px in enumerate((PATCH_PX, PATCH_PX // 2, PATCH_PX // 4)):
            row = resize(row, (px * count, px))
            edges = np.abs(cv2.Laplacian(row, cv2.CV_32F)).mean(axis=0).reshape(count, px)
            detail[:, level] = edges[:, 1:-1].mean(axis=1)  # not where two patches meet
        colours = column.reshape(count, -1).astype(np.float32) @ _CHANNEL_MEANS
        return cls(colours.astype(float), detail + _QUANTISATION_NOISE)

    @cached_property
    def log_brightness(self) -> float:
        return math.log(self.colours.sum() / self.colours.size + DARK_LEVEL)

    @cached_property
    def log_edges(self) -> np.ndarray:
        """(3,): the detail of the most contrasted patches, which bare ground does not dilute."""
        strongest = np.argsort(self.detail[:, 2])[-_EDGE_PATCHES:]
        return np.log(self.detail[strongest].sum(axis=0) / _EDGE_PATCHES) - self.log_brightness

    @property
    def log_objects(self) -> np.ndarray:
        """(3,): the detail of the objects or, without any, of the edges."""
        if len(objects := self.detail[GRID_PATCHES:]) < 2:
            return self.log_edges
        return np.log(objects.sum(axis=0) / len(objects)) - self.log_brightness

    @property
    def log_grain(self) -> float:
        """The finest detail of the median patch: texture and noise."""
        return math.log(median(self.detail[:GRID_PATCHES, 0])) - self.log_brightness

    def descriptors(self, log_gains: np.ndarray | float = 0) -> np.ndarray:
        """(N, 6): near each other for patches of one subject. `log_gains` light them first."""
        gains = np.exp(log_gains)
        colours = np.log(gains * self.colours + 3 * DARK_LEVEL)
        detail = np.log1p(gains.mean() * self.detail)
        light, middle, coarse = colours.mean(axis=1), detail[:, 1], detail[:, 2]
        columns = colours - light[:, None], light, coarse - light, middle - coarse
        return np.column_stack(columns) * _SCENE_WEIGHTS
