"""Where each object of a video is now, in view or not, and how often it has been seen."""

import numpy as np

from agri_mmdet.core.boxes import clip
from agri_mmdet.core.detections import Detections
from agri_mmdet.runtime.tracking.camera import centres, moved, sides

# An object counts if it is seen in this share of the frames that show its place. So does one that
# is seen that often for a while, as it may have come late, left early or been hidden.
SEEN_SHARE, SURE_SECONDS = 0.5, 1.0
# Blur hides an object in most frames, but the sharp ones show it at this many times the
# threshold's odds, which a false detection seldom reaches twice.
CLEAR_ODDS, CLEAR_SIGHTINGS = 2.4, 2
FEWEST_SIGHTINGS = 3
REMEMBERED_VIEWS = 10  # how far the camera may step back, in frame sizes
_REMEMBERED_SECONDS = 10  # of the camera's path, and of a place where something flickered
_PARALLAX = 0.5  # a still object may seem to travel by this share of the camera's path
_AWAY_SECONDS, _DRIFT_GAIN = 0.5, 0.5
_EDGE_PX = 2


class ObjectMap:
    """`rows` holds the objects that may be seen again, by id, in pixels of the latest frame."""

    def __init__(self, size: tuple[int, int], rate: float, classes: int, score_thr: float) -> None:
        self._clear_score = CLEAR_ODDS * score_thr / (1 + (CLEAR_ODDS - 1) * score_thr)
        self.size, self._rate = np.array(size, float), rate
        columns = [
            ("id", int),
            ("box", float, 4),
            ("sightings", int),
            ("chances", int),  # frames that showed its place
            ("clear_sightings", int),
            ("unseen", int),  # frames since its last sighting
            ("away", int),  # those of them that did not show its place
            ("evidence", float),  # rises with each sighting, and falls with each chance missed
            ("is_sure", bool),
            ("travel", float, 2),  # that the camera's motion does not explain
            ("carried", float),  # the length of the path that it does explain
            ("is_moving", bool),
            ("votes", np.float32, (classes,)),
        ]
        self.rows = np.zeros(0, np.dtype(columns, align=True))
        self.labels: dict[int, int] = {}  # by id, of the retired objects that count
        self.made = 0
        self._to_earlier_frames = np.empty((0, 3, 3))

    def move_camera(self, motion: np.ndarray) -> None:
        rows = self.rows
        boxes = moved(rows["box"], motion)
        rows["carried"] += np.hypot(*(centres(boxes) - centres(rows["box"])).T)
        rows["box"] = boxes
        kept = self._to_earlier_frames[: round(_REMEMBERED_SECONDS * self._rate)]
        self._to_earlier_frames = np.concatenate([[np.eye(3)], kept @ np.linalg.inv(motion)])

    def still_in_view(self) -> tuple[np.ndarray, np.ndarray]:
        """The ids and the visible parts of the still objects that the frame shows."""
        boxes = clip(self.rows["box"], *self.size)
        chosen = ~self.rows["is_moving"] & (sides(boxes) > 0).all(axis=1)
        return self.rows["id"][chosen], boxes[chosen]

    def completed(self, boxes: np.ndarray, sizes: np.ndarray | None = None) -> np.ndarray:
        """Boxes that the frame's edge cuts, extended past it to `sizes`, or else to squares."""
        sizes = sides(boxes).max(axis=1, keepdims=True) if sizes is None else sizes
        low, high, missing = boxes[:, :2], boxes[:, 2:], np.maximum(sizes - sides(boxes), 0)
        return np.hstack(
            [low - missing * (low < _EDGE_PX), high + missing * (high > self.size - _EDGE_PX)]
        )

    def add(self, boxes: np.ndarray) -> np.ndarray:
        """The ids of these new objects."""
        new = np.zeros(len(boxes), self.rows.dtype)
        new["id"], new["box"] = self.made + np.arange(len(boxes)), boxes
        earlier = self._to_earlier_frames[1:, :2]
        places = centres(boxes) @ earlier[..., :2].transpose(0, 2, 1) + earlier[:, None, :, 2]
        new["chances"] = self._shows(places).sum(axis=0)
        if len(new):
            self.rows, self.made = np.concatenate([self.rows, new]), self.made + len(new)
        return new["id"]

    def observe(self, ids: np.ndarray, found: Detections) -> None:
        """Note one frame's sightings, and the objects that it should have shown."""
        rows = self.rows
        seen = np.searchsorted(rows["id"], ids)
        boxes = self.completed(found.boxes, sides(rows["box"][seen]))
        offsets = centres(boxes) - centres(rows["box"][seen])
        self._undo_drift(seen, offsets)
        rows["travel"][seen] += offsets
        rows["box"][seen] = boxes
        allowed = sides(boxes).max(axis=1) + _PARALLAX * rows["carried"][seen]
        rows["is_moving"][seen] |= np.hypot(*rows["travel"][seen].T) > allowed
        rows["votes"][seen, found.labels] += found.scores
        rows["clear_sightings"][seen] += found.scores >= self._clear_score
        rows["unseen"] += 1
        rows["unseen"][seen] = 0
        is_seen = rows["unseen"] == 0
        had_chance = is_seen | self._shows(centres(rows["box"]))
        rows["away"] = (rows["away"] + ~had_chance) * ~is_seen
        rows["sightings"] += is_seen
        rows["chances"] += had_chance
        gain = (is_seen - SEEN_SHARE * had_chance) / (1 - SEEN_SHARE)
        rows["evidence"] = np.maximum(rows["evidence"] + gain, 0)
        rows["is_sure"] |= rows["evidence"] >= max(SURE_SECONDS * self._rate, FEWEST_SIGHTINGS)

    def retire_stale(self, patience: int) -> None:
        """Movers that have gone, flickers and far objects, so that a frame's cost has a bound."""
        rows = self.rows
        is_gone = rows["is_moving"] & (rows["unseen"] > patience)
        is_flicker = (rows["sightings"] < FEWEST_SIGHTINGS) & (
            rows["unseen"] > _REMEMBERED_SECONDS * self._rate
        )
        is_far = np.abs(centres(rows["box"]) / self.size - 0.5).max(axis=1) > REMEMBERED_VIEWS + 0.5
        self.retire(is_gone | is_flicker | is_far)

    def retire(self, chosen: np.ndarray) -> None:
        """Decide whether these rows count, and as which class."""
        if not chosen.any():
            return
        rows, self.rows = self.rows[chosen], self.rows[~chosen]
        is_often_seen = rows["sightings"] >= SEEN_SHARE * rows["chances"]
        is_repeated = rows["sightings"] >= np.minimum(FEWEST_SIGHTINGS, rows["chances"] / 2)
        is_clear = rows["clear_sightings"] >= CLEAR_SIGHTINGS
        rows = rows[rows["is_sure"] | is_repeated & (is_often_seen | is_clear | rows["is_moving"])]
        labels = rows["votes"].argmax(axis=1)
        self.labels.update(zip(rows["id"].tolist(), labels.tolist(), strict=True))

    def _undo_drift(self, seen: np.ndarray, offsets: np.ndarray) -> None:
        """Objects that come back into view tell how far off those are that left before them."""
        away = self.rows["away"]
        is_back = away[seen] > _AWAY_SECONDS * self._rate
        if is_back.any():
            shift = _DRIFT_GAIN * np.median(offsets[is_back], axis=0)
            self.rows["box"][away >= away[seen][is_back].min() / 2] += np.tile(shift, 2)

    def _shows(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(((points >= 0) & (points <= self.size)).all(axis=-1))
