import numpy as np
import pytest

from agri_mmdet.core import nms
from agri_mmdet.core.boxes import iou, overlapping_pairs
from agri_mmdet.core.suppression import Suppression

# The second overlaps the first by IoU 2/3, the third by 1/4.
BOXES = np.array([[0, 0, 10, 10], [2, 0, 12, 10], [6, 0, 16, 10]], np.float32)
SCORES = np.array([[0.9], [0.8], [0.7]], np.float32)


def test_nms_drops_only_the_close_box():
    boxes, scores, _ = Suppression(0.5)(BOXES, SCORES, 0.1)
    assert boxes.tolist() == BOXES[[0, 2]].tolist()
    assert scores == pytest.approx([0.9, 0.7])


@pytest.mark.parametrize(
    ("score_thr", "expected"), [(0.1, [0.9, 0.7, 0.8 * np.exp(-(4 / 9) / 0.5)]), (0.5, [0.9, 0.7])]
)
def test_soft_nms_decays_above_its_threshold_and_filters_the_decayed_score(score_thr, expected):
    suppress = Suppression(method="gaussian", soft_nms_min_iou=0.5)
    assert suppress(BOXES, SCORES, score_thr)[1] == pytest.approx(expected)


def test_voting_moves_a_box_to_the_weighted_mean():
    boxes, _, _ = Suppression(0.5, vote_iou=0.6)(BOXES, SCORES, 0.1)
    assert boxes[0] == pytest.approx([2 * 0.8 / 1.7, 0, 10 + 2 * 0.8 / 1.7, 10])


def test_an_object_that_fits_two_classes_is_counted_once():
    suppress = Suppression(second_class_weight=0.04)
    _, scores, labels = suppress(BOXES[:1], np.array([[0.6, 0.7]], np.float32), 0.1)
    assert (labels.tolist(), scores.tolist()) == ([1], pytest.approx([0.7]))


def test_nothing_caps_the_count():
    corners = np.stack(np.meshgrid(np.arange(80), np.arange(60)), -1).reshape(-1, 2) * 10
    boxes = np.hstack([corners, corners + 9]).astype(np.float32)
    assert len(Suppression()(boxes, np.full((4800, 1), 0.9, np.float32), 0.5)[0]) == 4800


@pytest.mark.parametrize("suppress", [Suppression(), Suppression(method="gaussian", vote_iou=0.6)])
def test_no_candidate_gives_no_box(suppress):
    for scores in (SCORES * 0, SCORES * 0.5):
        assert suppress(BOXES, scores, 0.5)[0].shape == (0, 4)


@pytest.mark.parametrize("min_iou", [0, 0.1, 0.3, 0.5, 0.7])
def test_the_sweep_finds_the_pairs_that_the_matrix_does(min_iou):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, 100, (400, 2))
    boxes = np.hstack([corners, corners + rng.uniform(5, 40, (400, 2))])
    expected = np.argwhere(iou(boxes[:100, None], boxes) > min_iou).tolist()
    pairs = overlapping_pairs(boxes[:100], boxes, min_iou)
    assert sorted(map(list, zip(*pairs, strict=True))) == expected


def crowd(seed, count):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(-50, 500, (count, 2))
    sizes = rng.lognormal(3, 0.2 + 0.3 * seed, (count, 1)) * rng.uniform(0.8, 1.2, (count, 2))
    return np.hstack([corners, corners + sizes]).astype("f"), rng.random(count).round(3).astype("f")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("min_iou", [0, 0.3, 0.65])
def test_a_crowd_has_the_pairs_of_the_whole_matrix(seed, min_iou):
    first, second = crowd(seed, 900)[0], crowd(seed + 1, 1500)[0]
    rows, columns = overlapping_pairs(first, second, min_iou)
    assert (np.diff(rows) >= 0).all()
    expected = np.argwhere(iou(first[:, None], second) > min_iou).tolist()
    assert sorted(np.column_stack([rows, columns]).tolist()) == expected


@pytest.mark.parametrize("seed", range(3))
def test_a_crowd_is_suppressed_in_chunks_as_it_is_whole(seed, monkeypatch):
    boxes, scores = crowd(seed, 5000)
    in_chunks = nms.nms(boxes, scores, 0.4)
    monkeypatch.setattr(nms, "_CHUNK", 5000)
    np.testing.assert_array_equal(in_chunks, nms.nms(boxes, scores, 0.4))
