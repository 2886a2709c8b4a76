import json

import cv2
import numpy as np
import pytest

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.scaling import WorkingScale
from agri_mmdet.core.suppression import Suppression
from agri_mmdet.runtime.card import ModelCard
from agri_mmdet.runtime.predictor import Predictor
from agri_mmdet.runtime.sweeping import detect_under


def white_squares(image):
    """A network that sees white patches, cut ones too, and is surest of those 20 px wide."""
    assert image.shape[0] % 32 == image.shape[1] % 32 == 0
    stats = cv2.connectedComponentsWithStats((image[..., 0] > 200).astype(np.uint8))[2][1:]
    boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]).astype(np.float32)
    return boxes, np.where(abs(stats[:, 2:3] - 20) < 5, 0.9, 0.6).astype(np.float32)


def scene(width, height, side=20, pitch=23):
    image = np.zeros((height, width, 3), np.uint8)
    boxes = [
        (x, y, x + side, y + side)
        for y in range(3, height - side, pitch)
        for x in range(5, width - side, pitch)
    ]
    for x1, y1, x2, y2 in boxes:
        image[y1:y2, x1:x2] = 255
    return image, sorted(boxes)


def predictor(**scale):
    return Predictor(white_squares, ModelCard(("square",), WorkingScale(**scale)))


@pytest.mark.parametrize("size", [(301, 203), (1281, 90), (2900, 1500)])
def test_every_object_is_found_once_whatever_the_tiles(size):
    image, boxes = scene(*size)
    found = predictor(largest_object=20)(image)
    assert sorted(map(tuple, found.boxes.tolist())) == boxes
    assert found.counts() == {"square": len(boxes)}


def test_boxes_come_back_in_the_photos_pixels():
    image, boxes = scene(400, 300, side=40, pitch=60)
    found = predictor(factor=0.5)(image)
    np.testing.assert_allclose(sorted(found.boxes.tolist()), boxes, atol=1.01)


@pytest.mark.parametrize(
    ("side", "pitch"), [(20, 30), (60, 90)], ids=["more ground", "more pixels"]
)
def test_a_larger_photo_runs_at_the_scale_that_fits_its_objects(side, pitch):
    image, boxes = scene(900, 600, side, pitch)
    found = predictor(photo_side=300, typical_object=20)(image)
    assert len(found) == len(boxes)
    assert found.scores == pytest.approx(0.9)


def test_an_empty_photo_counts_zero():
    assert predictor()(np.zeros((1, 1, 3), np.uint8)).counts() == {"square": 0}


@pytest.mark.parametrize("array", [np.zeros((8, 8), np.uint8), np.zeros((8, 8, 3), np.float32)])
def test_other_arrays_are_refused(array):
    with pytest.raises(UserError, match="uint8 BGR"):
        predictor()(array)


def test_a_card_survives_json_and_a_newer_one_is_refused():
    card = ModelCard(("蚜虫", 'a"b'), WorkingScale(0.5, 640, True, 90), training_photos=(1, 2))
    assert ModelCard.from_json(card.to_json(), "m") == card
    with pytest.raises(UserError, match="Upgrade"):
        ModelCard.from_json(json.dumps({"format": 2}), "m")


def test_a_sweep_runs_the_network_once_for_all_settings():
    calls = []

    def two_overlapping_boxes(image):
        calls.append(image.shape)
        return np.array([[0, 0, 10, 10], [2, 0, 12, 10]], np.float32), np.full((2, 1), 0.9, "f")

    detector = Predictor(two_overlapping_boxes, ModelCard(("square",)))
    found = detect_under(
        detector, np.zeros((32, 32, 3), np.uint8), [Suppression(0.5), Suppression(0.9)]
    )
    assert (list(map(len, found)), len(calls)) == ([1, 2], 1)
