"""Time the evaluator beside pycocotools on the same boxes, and compare their figures.

python benchmarks/scoring_speed.py [--boxes 100000]
"""

import contextlib
import io
import time
from pathlib import Path

import click
import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from agri_mmdet.core.boxes import areas, to_xywh
from agri_mmdet.core.detections import Detections
from agri_mmdet.data.annotations import LabelledPhoto
from agri_mmdet.measure.evaluation import evaluate

CLASSES = ("a", "b", "c")
SIDE = 1280


def scene(rng: np.random.Generator, objects: int) -> tuple[LabelledPhoto, Detections]:
    """Random objects, and twice as many detections: most near an object, the rest anywhere."""

    def random_boxes(count: int) -> np.ndarray:
        corners = rng.uniform(0, SIDE - 200, (count, 2))
        sides = np.exp(rng.uniform(2.5, 5, (count, 1))) * rng.uniform(0.8, 1.2, (count, 2))
        return np.concatenate([corners, corners + sides], axis=1, dtype=np.float32)

    boxes, labels = random_boxes(objects), rng.integers(0, len(CLASSES), objects)
    seen = rng.integers(0, objects, 2 * objects)
    jitter = rng.normal(0, 0.05, (len(seen), 4)) * np.sqrt(areas(boxes[seen]))[:, None]
    near = rng.random(len(seen)) < 0.7
    guesses = np.where(near[:, None], boxes[seen] + jitter, random_boxes(len(seen)))
    scores = rng.random(len(seen)) * np.where(near, 1, 0.5)
    return (
        LabelledPhoto(Path(), SIDE, SIDE, boxes, labels, rng.random(objects) < 0.02),
        Detections(guesses.astype(np.float32), scores.astype(np.float32), labels[seen], CLASSES),
    )


def as_coco(photos: list, field: str, values: list[np.ndarray]) -> COCO:
    rows = [
        {"image_id": n, "bbox": box, "area": box[2] * box[3], "category_id": label, field: value}
        for n, photo in enumerate(photos)
        for box, label, value in zip(
            to_xywh(photo.boxes.astype(float)).tolist(),
            photo.labels.tolist(),
            values[n].tolist(),
            strict=True,
        )
    ]
    coco = COCO()
    coco.dataset = {
        "images": [{"id": n} for n in range(len(photos))],
        "categories": [{"id": n} for n in range(len(CLASSES))],
        "annotations": [row | {"id": n} for n, row in enumerate(rows, 1)],
    }
    coco.createIndex()
    return coco


def pycocotools_run(truths: list, found: list) -> tuple[float, dict[str, float]]:
    """Seconds, without building its input, and figures with no cap on detections."""
    with contextlib.redirect_stdout(io.StringIO()):
        scorer = COCOeval(
            as_coco(truths, "iscrowd", [photo.ignored for photo in truths]),
            as_coco(found, "score", [photo.scores for photo in found]),
            "bbox",
        )
        scorer.params.maxDets = [10**9]
        start = time.perf_counter()
        scorer.evaluate()
        scorer.accumulate()
        seconds = time.perf_counter() - start
    precision, recall = scorer.eval["precision"][..., 0], scorer.eval["recall"][..., 0]
    parts = {"ap50": precision[0, ..., 0], "ap75": precision[5, ..., 0]}
    for n, size in enumerate(["", "_small", "_medium", "_large"]):
        parts |= {f"ap{size}": precision[..., n], f"ar{size}": recall[..., n]}
    return seconds, {name: part[part > -1].mean() for name, part in parts.items()}


@click.command(help=__doc__)
@click.option("--boxes", default=100_000, show_default=True, help="Detections in each case.")
def main(boxes: int) -> None:
    print("| Objects a photo | Photos | Ours | pycocotools | Ratio | Largest difference |")
    print("|---|---|---|---|---|---|")
    for objects in (10, 250):
        rng = np.random.default_rng(0)
        scenes = [scene(rng, objects) for _ in range(max(boxes // (2 * objects), 1))]
        truths, found = (list(side) for side in zip(*scenes, strict=True))
        start = time.perf_counter()
        figures = evaluate(truths, found, CLASSES).figures
        ours = time.perf_counter() - start
        theirs, expected = pycocotools_run(truths, found)
        difference = max(abs(figures[name] - value) for name, value in expected.items())
        print(
            f"| {objects} | {len(scenes)} | {ours:.2f} s | {theirs:.1f} s "
            f"| {theirs / ours:.0f}x | {difference:.0e} |"
        )


if __name__ == "__main__":
    main()
