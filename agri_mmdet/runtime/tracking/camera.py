"""How the camera moves from frame to frame, by sparse optical flow."""

from collections.abc import Sequence

import cv2
import numpy as np

from agri_mmdet.core.resizing import resize, scaled_size

_SIDE_PX = 384  # frames are shrunk to this
_MOST_CORNERS, _FEWEST_CORNERS = 150, 12
_FEWEST_INLIERS, _SURE_INLIERS = 0.3, 0.6  # shares of the corners that stay in view
_REUSED_SHARE = 0.75  # corners serve on while this share of those first found still agrees
_INLIER_PX = 1.5
_FLOW_CRITERIA = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 0.03
_MOST_ZOOM = 1.25
_NOISE, _STILL_SHARE = 4, 0.75  # grey levels, and a share of the pixels


class CameraMotion:
    """Motions are 3x3 similarity transforms, from one frame's pixels to the next one's.

    A frame that is too blurred to match is bridged: the camera is taken to go on as before, and
    later frames are matched to the last good one. After `patience` such frames, `is_lost` is set.
    """

    def __init__(self, patience: int) -> None:
        self.is_lost = False
        self._patience, self._misses = patience, 0
        self._reference: np.ndarray = np.empty(0)
        self._corners: np.ndarray = np.empty(0)
        self._agreeing: np.ndarray = np.empty(0)  # where the last match found its inliers
        self._corners_found = 0
        self._last_step, self._assumed = np.eye(3), np.eye(3)

    def step(self, bgr: np.ndarray) -> np.ndarray:
        height, width = bgr.shape[:2]
        size = scaled_size(width, height, min(1, _SIDE_PX / max(width, height)))
        grey = resize(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), size)
        self.is_lost, self._agreeing = False, np.empty(0)
        if len(self._corners) < _FEWEST_CORNERS:  # the first frame, or a blank scene
            step = np.eye(3)
        elif (motion := self._match(grey)) is not None:
            enlarge = np.diag([width / size[0], height / size[1], 1])
            step = enlarge @ motion @ np.linalg.inv(self._assumed @ enlarge)
        elif self._misses < self._patience:
            self._misses += 1
            self._assumed = self._last_step @ self._assumed
            return self._last_step
        else:
            step, self.is_lost = np.eye(3), True
        if self.is_lost or not self._misses:  # a bridging step also makes up for wrong guesses
            self._last_step = step
        self._reference, self._corners = grey, self._next_corners(grey)
        self._misses, self._assumed = 0, np.eye(3)
        return step

    def _next_corners(self, grey: np.ndarray) -> np.ndarray:
        """Finding corners costs as much as following them, so it waits until many are gone."""
        kept = self._agreeing.reshape(-1, 2)
        kept = kept[((kept > 0) & (kept < grey.shape[::-1])).all(axis=1)]
        if len(kept) >= max(_REUSED_SHARE * self._corners_found, _FEWEST_CORNERS):
            return kept
        found = cv2.goodFeaturesToTrack(grey, _MOST_CORNERS, 0.01, 10)
        corners = np.empty((0, 2)) if found is None else found.reshape(-1, 2)
        self._corners_found = len(corners)
        return corners

    def _match(self, grey: np.ndarray) -> np.ndarray | None:
        motion, agreeing = self._follow_corners(grey, (0, 0))
        if agreeing < _FEWEST_INLIERS:  # flow reaches a tenth of the frame; this finds a long jump
            window = cv2.createHanningWindow(grey.shape[::-1], cv2.CV_32F)
            pair = self._reference.astype(np.float32), grey.astype(np.float32)
            motion, agreeing = self._follow_corners(grey, cv2.phaseCorrelate(*pair, window)[0])
        # Objects that go all ways take the corners of a fixed view, but leave most pixels alone.
        if agreeing < _SURE_INLIERS:
            unchanged = cv2.absdiff(grey, self._reference) < _NOISE
            if np.count_nonzero(unchanged) > _STILL_SHARE * grey.size:
                return np.eye(3)
        return motion if agreeing >= _FEWEST_INLIERS else None

    def _follow_corners(self, grey: np.ndarray, shift: Sequence[float]) -> tuple[np.ndarray, float]:
        """The motion, and the share of the corners that agree with it."""
        before = self._corners
        after, status, _ = cv2.calcOpticalFlowPyrLK(
            self._reference,
            grey,
            before,
            before + np.array(shift, np.float32),
            winSize=(15, 15),
            criteria=_FLOW_CRITERIA,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        followed = status.ravel() > 0
        if followed.sum() < _FEWEST_CORNERS // 2:
            return np.eye(3), 0
        motion, inliers = cv2.estimateAffinePartial2D(
            before[followed], after[followed], ransacReprojThreshold=_INLIER_PX
        )
        if inliers is None or inliers.sum() < _FEWEST_CORNERS // 2:
            return np.eye(3), 0
        self._agreeing = after[followed][inliers.ravel() > 0]
        is_likely = 1 / _MOST_ZOOM < zoom(motion) < _MOST_ZOOM
        return np.vstack([motion, [0, 0, 1]]), float(inliers.mean()) * is_likely


def zoom(motion: np.ndarray) -> float:
    return float(np.hypot(motion[0, 0], motion[1, 0]))


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:] - boxes[:, :2]


def moved(boxes: np.ndarray, motion: np.ndarray, growth: float = 1.0) -> np.ndarray:
    """The boxes stay upright, and do not grow as they are turned."""
    middles = centres(boxes) @ motion[:2, :2].T + motion[:2, 2]
    halves = sides(boxes) * (growth * zoom(motion) / 2)
    return np.hstack([middles - halves, middles + halves])
