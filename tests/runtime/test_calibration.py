"""Corrections and flags, with a network whose scores fall as a real one's do."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from agri_mmdet.core.images import Photo, write_image
from agri_mmdet.core.resizing import WorkingScale
from agri_mmdet.runtime.calibration import flags
from agri_mmdet.runtime.calibration.correction import Corrected
from agri_mmdet.runtime.calibration.fitting import calibrate
from agri_mmdet.runtime.card import ModelCard
from agri_mmdet.runtime.predictor import Predictor

SIDE, SPOT = 320, 20
YELLOW = (60, 190, 220)


def trap(seed, spot=SPOT, ground=YELLOW, share=0.8):
    """Dark spots of varied contrast on a grainy ground, and their number."""
    rng = np.random.default_rng(seed)
    image = np.full((SIDE, SIDE, 3), ground, np.float32) * rng.uniform(0.95, 1.05)
    places = range(spot, SIDE - 2 * spot, 2 * spot + 3)
    corners = [(x, y) for y in places for x in places if rng.random() < share]
    for x, y in corners:
        image[y : y + spot, x : x + spot] *= rng.uniform(0.05, 0.4)
    noise = rng.normal(0, 3, (SIDE, SIDE, 1))
    return (image + noise).clip(0, 255).astype(np.uint8), len(corners)


def network(image):
    """Surest of sharp spots of the usual size, on the usual yellow."""
    red = image[..., 2].astype(np.float32)
    smooth = cv2.blur(red, (3, 3))
    stats = cv2.connectedComponentsWithStats((smooth < 0.68 * np.median(red)).view(np.uint8))[2][1:]
    stats = stats[(stats[:, 2:4] < 100).all(axis=1)]
    boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    slopes = np.abs(np.diff(smooth, axis=1, prepend=smooth[:, :1]))
    edges = [slopes[(y1 + y2) // 2, max(x1 - 2, 0) : x1 + 2].max() for x1, y1, _, y2 in boxes]
    size_fit = np.exp(-(np.log(stats[:, 2] / SPOT) ** 2) / 0.5)
    colour_fit = np.exp(
        -5 * np.log(np.median(red + 1) / np.median(image[..., 1] + 1.0) / 1.16) ** 2
    )
    scores = np.clip(np.array(edges) / 70, 0, 0.95) * size_fit * colour_fit**2
    return boxes.astype(np.float32), scores[:, None].astype(np.float32)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traps")
    for seed in range(8):
        write_image(folder / f"{seed}.png", trap(seed)[0])
    return sorted(folder.iterdir())


@pytest.fixture(scope="module")
def plain():
    scale = WorkingScale(1, SIDE, largest_object=SPOT, typical_object=SPOT)
    return Predictor(network, ModelCard(("spot",), scale, score_thr=0.5))


@pytest.fixture(scope="module")
def calibrated(plain, photos):
    stored = replace(plain.card, calibration=calibrate(plain, photos)).to_json()
    return Predictor(network, ModelCard.from_json(stored, "model"))


def lit(*gains):
    return lambda image: cv2.transform(image, np.diag(gains))


def blurred(sigma):
    return lambda image: cv2.GaussianBlur(image, (0, 0), sigma)


def shrunk(image):
    return cv2.resize(image, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize(
    ("change", "spot"),
    [
        (blurred(1.8), SPOT),
        (shrunk, SPOT),
        (lit(0.4, 0.4, 0.4), SPOT),
        (lit(1.2, 1, 0.7), SPOT),
        (np.copy, 11),
    ],
    ids=["blur", "resolution", "light", "colour cast", "distance"],
)
def test_a_changed_photo_keeps_its_count(plain, calibrated, change, spot):
    images, counts = zip(*(trap(seed, spot) for seed in (20, 21, 22)), strict=True)
    changed = list(map(change, images))
    assert sum(len(plain(image)) for image in changed) < 0.86 * sum(counts)
    found = list(map(calibrated, changed))
    assert sum(map(len, found)) == pytest.approx(sum(counts), rel=0.1)
    assert [each.flags for each in found] == [()] * 3


def test_a_usual_photo_is_searched_once_and_keeps_its_scores(plain, calibrated):
    calls = []
    counting = Predictor(lambda image: calls.append(1) or network(image), calibrated.card)
    image = trap(30)[0]
    found = counting(image)
    np.testing.assert_array_equal(found.scores, plain(image).scores)
    assert (found.flags, len(calls)) == ((), 1)


def test_the_stored_threshold_gives_the_same_objects_from_a_low_one(calibrated):
    image = blurred(1.8)(trap(31)[0])
    every = calibrated(image, calibrated.candidate_thr)
    kept = every[every.scores >= calibrated.score_thr]
    np.testing.assert_array_equal(kept.boxes, calibrated(image).boxes)


def stripes():
    image = trap(40, ground=(150, 90, 40), share=0)[0]
    image[:, np.arange(SIDE) % 14 < 7, 0] //= 2
    return image


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (trap(40)[0] // 40, (flags.DARK,)),
        (np.full((SIDE, SIDE, 3), 255, np.uint8), (flags.OVEREXPOSED,)),
        (trap(40)[0][..., [1, 1, 1]].copy(), (flags.GREY,)),
        (blurred(9)(trap(40)[0]), (flags.BLURRED,)),
        (trap(40, spot=5)[0], (flags.SMALL,)),
        (trap(40, spot=62, share=1)[0], (flags.LARGE,)),
        (stripes(), (flags.UNFAMILIAR,)),
        (trap(40, share=0)[0], ()),
    ],
    ids=["black", "white", "grey", "blurred", "far", "near", "another subject", "an empty trap"],
)
def test_what_cannot_be_counted_is_flagged(calibrated, image, expected):
    assert calibrated(image).flags == calibrated(image, 0.01).flags == expected


@pytest.mark.parametrize("size", [(1, 1), (3, 700), (700, 3)])
def test_a_sliver_of_a_photo_counts_zero(calibrated, size):
    assert not len(calibrated(np.full((*size, 3), YELLOW, np.uint8)))


def test_a_black_frame_is_flagged_without_calibration(plain):
    assert plain(np.zeros((SIDE, SIDE, 3), np.uint8)).flags == (flags.DARK,)


def test_out_of_time_only_a_few_photos_are_searched(plain, photos):
    calls = []
    counting = Predictor(lambda image: calls.append(1) or network(image), plain.card)
    calibration = calibrate(counting, photos, seconds=0)
    assert len(calls) == 4 and abs(calibration.weights).max() < 0.01


def test_a_model_that_finds_nothing_is_left_uncalibrated(plain, photos):
    nothing = np.zeros((0, 4), np.float32), np.zeros((0, 1), np.float32)
    assert calibrate(Predictor(lambda image: nothing, plain.card), photos) is None


def test_photos_like_the_users_own_keep_their_counts(plain, tmp_path):
    """A few of them are from much further off, where the network finds only some objects."""
    spots = [SPOT] * 17 + [11] * 3
    for seed, spot in enumerate(spots):
        write_image(tmp_path / f"{seed}.png", trap(seed, spot)[0])
    card = replace(plain.card, calibration=calibrate(plain, sorted(tmp_path.iterdir())))
    images = [trap(seed, 11)[0] for seed in (50, 51, 52)]
    before, after = (sum(map(len, each(images))) for each in (plain, Predictor(network, card)))
    assert after == pytest.approx(before, rel=0.1)


def test_a_size_that_training_has_shown_is_not_flagged(calibrated):
    view, usual = calibrated.search(Photo.of(trap(20)[0])), calibrated.card.calibration.usual
    far = Corrected(view, log_zoom=np.log(2.7))
    assert flags.content_flags(far, usual, calibrated.search) == (flags.SMALL,)
    varied = replace(usual, tolerances=np.array([np.log(3), 0, 0]))
    assert flags.content_flags(far, varied, calibrated.search) == ()
