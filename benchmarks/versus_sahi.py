"""Scores and times a model of ours beside SAHI over YOLO26n, on large photos at the same scale.

    python benchmarks/versus_sahi.py DATA/traps traps --peer-python peer/bin/python --out runs/sahi

The peer is trained from scratch on SAHI's slices of the data. A run found in --out is reused.
"""

import argparse
from pathlib import Path

from common import DEVICES, agri_mmdet, as_detections, as_yolo, ask_peer, median_ms

from agri_mmdet import load
from agri_mmdet.data.reading import read_dataset
from agri_mmdet.measure.evaluation import evaluate

TRAINING_PX, SLICE_PX = 320, 640


def train_peer(args: argparse.Namespace, scale: float) -> str:
    weights = args.out / "train/weights/best.pt"
    if not weights.exists():
        coco, slices = args.out / "coco", args.out / "slices"
        agri_mmdet("convert", args.data, "--to", "coco", "--out", coco)
        for split in ("train", "val"):
            job = dict(
                labels=str(coco / f"annotations/instances_{split}.json"),
                photos=str(coco / "images" / split),
                folder=str(slices / split),
            )
            ask_peer(args.peer_python, "slice_data", side=round(TRAINING_PX / scale), **job)
        job = dict(data=as_yolo(slices, args.out / "yolo"), folder=str(args.out.resolve()))
        # An update after every batch, since so short a run has few enough of them.
        schedule = dict(time=args.peer_minutes / 60, nbs=16, val=False)
        ask_peer(args.peer_python, "train", model="yolo26n", size=TRAINING_PX, **job, **schedule)
    return str(weights)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", help="exported; it also gives the scale")
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--peer-minutes", type=float, default=42)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    dataset, scale = read_dataset(args.data), load(args.model).card.scale.factor
    photos = [str(photo.path) for photo in dataset.splits["val"]]

    def report(name: str, found: list, times: dict) -> None:
        figures = evaluate(dataset.splits["val"], found, dataset.classes).figures
        scores = (f"{key} {100 * figures[key]:.1f}" for key in ("ap", "ap50", "count_error"))
        print(name, *scores, *(f"{key} {ms:.1f} ms" for key, ms in times.items()), sep="; ")

    job = dict(weights=train_peer(args, scale), photos=photos, side=round(SLICE_PX / scale))
    theirs = ask_peer(args.peer_python, "sliced", **job)
    for merge, rows in theirs["found"].items():
        report(f"SAHI, {merge}", as_detections(rows, dataset.classes), theirs["ms"])
    small = args.out / "int8.onnx"
    agri_mmdet("export", args.model, "--int8", args.data, "--out", small, "--overwrite")
    for model in (args.model, str(small)):
        times = {device: median_ms(load(model, device), photos) for device in DEVICES}
        detect = load(model)
        report(model, [detect(photo, detect.candidate_thr) for photo in photos], times)


if __name__ == "__main__":
    main()
