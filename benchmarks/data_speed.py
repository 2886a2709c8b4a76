"""Time and memory of `agri-mmdet check` as a dataset grows, in each writable format.

    python benchmarks/data_speed.py [--photos 10000 100000] [--formats yolo coco voc]

Each photo is a small JPEG of its own with ten boxes. The time is the whole command's, start-up
included, with the files in the page cache. 100,000 photos need about 1 GB of scratch space.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

BOXES_PER_PHOTO = 10


def write_data(folder: Path, format: str, photos: int) -> None:
    import cv2
    import numpy as np

    from agri_mmdet.data.annotations import LabelledPhoto
    from agri_mmdet.data.formats import coco, voc, yolo

    random = np.random.default_rng(0)
    classes = ("beetle", "hopper", "moth")
    (folder / "classes.txt").write_text("\n".join(classes))
    labelled = []
    for number in range(photos):
        path = folder / f"{number:06d}.jpg"
        pixels = cv2.resize(random.integers(0, 256, (6, 8, 3), np.uint8), (128, 96))
        cv2.imwrite(str(path), pixels, [cv2.IMWRITE_JPEG_QUALITY, 70])
        corners = random.uniform(0, 70, (BOXES_PER_PHOTO, 2))
        boxes = np.hstack([corners, corners + random.uniform(8, 25, corners.shape)])
        labels = random.integers(0, len(classes), BOXES_PER_PHOTO)
        labelled.append(LabelledPhoto(path, 128, 96, boxes, labels, labels < 0))
        if format == "voc":
            voc.write(path.with_suffix(".xml"), labelled[-1], classes)
        elif format == "yolo":
            yolo.write(path.with_suffix(".txt"), labelled[-1])
    if format == "coco":
        coco.write(folder / "instances.json", labelled, classes)


def measure(format: str, photos: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data, report = Path(scratch, "photos_of_pests"), Path(scratch, "check.json")
        data.mkdir()
        # In another process, because a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_data, data, format, photos).result()
        start = time.perf_counter()
        command = [sys.executable, "-m", "agri_mmdet", "check", data, "--json", report]
        usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)[2]
        seconds = time.perf_counter() - start
        found = json.loads(report.read_text())
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(
        f"| {format} | {found['images']:,} | {found['boxes']:,} | {seconds:.1f} "
        f"| {usage.ru_utime + usage.ru_stime:.1f} | {photos / seconds:,.0f} | {peak_mb:,.0f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photos", type=int, nargs="+", default=[10_000, 100_000])
    formats = ["yolo", "coco", "voc"]
    parser.add_argument("--formats", nargs="+", choices=formats, default=formats)
    options = parser.parse_args()
    print("| Format | Photos | Boxes | Seconds | CPU seconds | Photos a second | Peak MB |")
    print("|---|---|---|---|---|---|---|")
    for format in options.formats:
        for photos in options.photos:
            measure(format, photos)


if __name__ == "__main__":
    main()
