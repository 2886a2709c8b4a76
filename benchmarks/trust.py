"""Whether counts hold under changed conditions, and from five labelled photos.

    python benchmarks/trust.py DATA [--row bias|flags|few] [--sets NAME ...]

DATA is a folder with the sets traps, pears, logs, aircraft, rice_species and transfer/*.

bias   The bundled models on changed validation photos, without and with calibration.
       They were calibrated on training photos only, at random strengths.
flags  The share of photos that they flag.
few    Trains on five photos of each set, and scores photos that it never saw. That takes a
       minute each, or --minutes; --scratch leaves out the pretrained weights.
"""

import argparse
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import agri_mmdet
from agri_mmdet.core.images import read_image
from agri_mmdet.data.annotations import Dataset, LabelledPhoto
from agri_mmdet.data.generate.corruptions import compressed
from agri_mmdet.data.generate.writing import write_dataset
from agri_mmdet.data.reading import read_dataset
from agri_mmdet.measure.evaluation import evaluate
from agri_mmdet.runtime.predictor import Predictor

BUNDLED = ["traps", "pears"]
NEW_SUBJECTS = ["transfer/fruit_flies", "transfer/oil_palms", "transfer/rebar_ends", "logs"]
OTHER_SUBJECTS = [*BUNDLED, *NEW_SUBJECTS, "aircraft", "rice_species"]
Change = Callable[[np.ndarray], np.ndarray]


def shrunk(image: np.ndarray, share: float) -> np.ndarray:
    return cv2.resize(image, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)


def blurred(sigma: float) -> Change:
    return lambda image: cv2.GaussianBlur(image, (0, 0), sigma)


def lit(*gains: float) -> Change:
    return lambda image: cv2.transform(image, np.diag(np.broadcast_to(gains, 3)))


def further(share: float) -> Change:
    """Smaller objects in a photo of the same size, on a plain ground."""

    def change(image: np.ndarray) -> np.ndarray:
        small, ground = shrunk(image, share), np.median(image[::9, ::9], axis=(0, 1))
        top, left = np.subtract(image.shape[:2], small.shape[:2]) // 2
        whole = np.full_like(image, ground)
        whole[top : top + len(small), left : left + small.shape[1]] = small
        return whole

    return change


def nearer(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    middle = image[height * 3 // 8 : height * 5 // 8, width * 3 // 8 : width * 5 // 8]
    return cv2.resize(middle, (width, height), interpolation=cv2.INTER_CUBIC)


def black(image: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 8, image.shape, np.uint8)


CORRECTABLE: dict[str, Change] = {
    "unchanged": lambda image: image,
    "78% of the size, JPEG 70": lambda image: compressed(shrunk(image, 0.78), 70),
    "half the size": lambda image: shrunk(image, 0.5),
    "JPEG 25": lambda image: compressed(image, 25),
    "blur of 1 px": blurred(1),
    "blur of 2 px": blurred(2),
    "light x 0.35": lit(0.35),
    "light x 1.4": lit(1.4),
    "blue light": lit(1.25, 1, 0.75),
    "warm light": lit(0.8, 1, 1.15),
    "objects x 0.7": further(0.7),
    "objects x 0.5": further(0.5),
}
UNCOUNTABLE: dict[str, Change] = {
    "black": black,
    "blur of 6 px": blurred(6),
    "blur of 15 px": blurred(15),
    "objects x 0.25": further(0.25),
    "objects x 4": nearer,
}


def some(photos: Sequence[LabelledPhoto], count: int) -> list[LabelledPhoto]:
    return [photos[index] for index in np.random.default_rng(0).permutation(len(photos))[:count]]


def validation_photos(folder: Path, count: int) -> list[LabelledPhoto]:
    return some(read_dataset(folder, check_pixels=False).splits["val"], count)


def bias(data: Path, name: str) -> None:
    calibrated = agri_mmdet.load(name, "cpu")
    plain = Predictor(calibrated.network, replace(calibrated.card, calibration=None))
    photos = validation_photos(data / name, 60)
    images, true = [read_image(p.path) for p in photos], np.array([len(p.boxes) for p in photos])
    print(f"{name}, {len(photos)} photos: bias and error without calibration, then with; flagged")
    for title, change in CORRECTABLE.items():
        changed, cells = list(map(change, images)), []
        for detector in (plain, calibrated):
            found = list(map(detector, changed))
            errors = (np.array(list(map(len, found))) - true) / true.sum()
            cells.append(f"{errors.sum():+6.0%}{np.abs(errors).sum():6.1%}")
        flagged = np.mean([bool(each.flags) for each in found])
        print(f"  {title:26}{'  '.join(cells)}{flagged:6.0%}", flush=True)


def flags(data: Path, name: str) -> None:
    detector, photos = agri_mmdet.load(name, "cpu"), validation_photos(data / name, 1000)

    def report(title: str, sources: Sequence) -> None:
        flagged = sum(bool(detector(source).flags) for source in sources)
        print(f"{name}, {title}: {flagged} of {len(sources)} flagged", flush=True)

    def emptied(photo: LabelledPhoto) -> np.ndarray:
        image = read_image(photo.path)
        mask = np.zeros(image.shape[:2], np.uint8)
        for box in np.vstack([photo.boxes, detector(image, 0.1).boxes]).astype(int):
            cv2.rectangle(mask, (box[:2] - 4).tolist(), (box[2:] + 4).tolist(), 1, -1)
        return cv2.inpaint(image, mask, 2, cv2.INPAINT_TELEA)

    report("good photos", [photo.path for photo in photos])
    report("objects painted out", list(map(emptied, photos[:20])))
    images = [read_image(photo.path) for photo in photos if len(photo.boxes)][:20]
    for title, change in UNCOUNTABLE.items():
        report(title, list(map(change, images)))
    others = (validation_photos(data / other, 7) for other in OTHER_SUBJECTS if other != name)
    report("other subjects", [photo.path for photos in others for photo in photos])


def few(data: Path, name: str, minutes: float, from_scratch: bool) -> None:
    settings = ["model.init_cfg=None"] * from_scratch
    dataset = read_dataset(data / name, check_pixels=False)
    training = some([photo for photo in dataset.splits["train"] if len(photo.boxes)], 5)
    with tempfile.TemporaryDirectory() as scratch:
        write_dataset(Dataset(dataset.classes, {"train": training}), "coco", Path(scratch, "data"))
        run = agri_mmdet.train(
            Path(scratch, "data"), out=Path(scratch, "run"), minutes=minutes, settings=settings
        )
        detector = agri_mmdet.load(run.path)
    photos = dataset.splits["val"]
    found = [detector(photo.path, detector.candidate_thr) for photo in photos]
    figures = evaluate(photos, found, detector.classes, detector.score_thr).figures
    print(
        f"{name}, {len(photos)} new photos: AP50 {figures['ap50']:.1%}, count error "
        f"{figures['count_error']:.1%}, {sum(bool(each.flags) for each in found)} flagged",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--row", choices=["bias", "flags", "few"])
    parser.add_argument("--sets", nargs="+")
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--scratch", action="store_true")
    args = parser.parse_args()
    rows = {
        "bias": (bias, BUNDLED),
        "flags": (flags, BUNDLED),
        "few": (partial(few, minutes=args.minutes, from_scratch=args.scratch), NEW_SUBJECTS),
    }
    for measure, names in [rows[args.row]] if args.row else rows.values():
        for each in args.sets or names:
            measure(args.data, each)
