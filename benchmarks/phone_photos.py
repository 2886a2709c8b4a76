"""Times file to boxes on 12-megapixel JPEGs, beside Ultralytics at 640.

    python benchmarks/phone_photos.py DATA/pears pears --peer-python peer/bin/python

None of our sets has such photos, so the validation photos are enlarged and given a sensor's noise.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from common import DEVICES, ask_peer, median_ms

from agri_mmdet import load
from agri_mmdet.core.images import read_image
from agri_mmdet.data.reading import read_dataset
from agri_mmdet.measure.evaluation import evaluate

SIDE, PHOTOS, NOISE, QUALITY = 3456, 20, 3, 92


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", help="exported, and trained on the square photos of `data`")
    parser.add_argument("--peer-python", required=True)
    args = parser.parse_args()
    dataset, rng = read_dataset(args.data), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        truths = []
        for photo in dataset.splits["val"][:: len(dataset.splits["val"]) // PHOTOS][:PHOTOS]:
            large = cv2.resize(read_image(photo.path), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
            large = (large + NOISE * rng.standard_normal((SIDE, SIDE, 1), np.float32)).clip(0, 255)
            path = Path(folder, f"{len(truths)}.jpg")
            cv2.imwrite(str(path), large.astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, QUALITY])
            boxes = photo.boxes * SIDE / photo.width
            truths.append(replace(photo, path=path, width=SIDE, height=SIDE, boxes=boxes))
        files = [str(photo.path) for photo in truths]
        print(f"{np.mean([photo.path.stat().st_size for photo in truths]) / 1e6:.1f} MB a photo")

        for device in DEVICES:
            detect = load(args.model, device)
            print(f"{device}, trained on small photos: {median_ms(detect, files):.0f} ms")
            scale = detect.card.scale
            scale = replace(scale, factor=scale.fitting(SIDE, SIDE), photo_side=SIDE)
            detect.card = replace(detect.card, scale=scale)
            print(f"{device}, trained on such photos: {median_ms(detect, files):.0f} ms")
        for name, read in (("files", str), ("arrays", read_image)):
            found = [detect(read(file), detect.candidate_thr) for file in files]
            print(f"AP from {name}: {evaluate(truths, found, dataset.classes).figures['ap']:.2%}")
        job = dict(model="yolo26n", classes=len(dataset.classes), folder=folder)
        weights = ask_peer(args.peer_python, "untrained", **job)["weights"]
        print(
            "YOLO26n, ms:",
            ask_peer(args.peer_python, "latency", weights=weights, size=640, photos=files),
        )


if __name__ == "__main__":
    main()
