"""Trains, scores and times FieldNet beside Ultralytics, and prints the table for the docs.

    python -m venv peer && peer/bin/pip install ultralytics onnxruntime onnxslim openvino sahi
    python benchmarks/versus_ultralytics.py DATA --peer-python peer/bin/python --out runs/versus

DATA holds one folder a set. Both sides train from scratch, unless --pretrained gives FieldNet its
default start. Runs found in --out are reused.
"""

import argparse
import json
from pathlib import Path

from common import agri_mmdet, as_detections, as_yolo, ask_peer, median_ms

from agri_mmdet import load
from agri_mmdet.data.annotations import Dataset
from agri_mmdet.data.reading import read_dataset
from agri_mmdet.measure.evaluation import evaluate
from agri_mmdet.report.tables import markdown_table

# The peer's input size and epochs.
SETS = {"logs": (640, 300), "aircraft": (640, 130), "pears": (640, 110), "traps": (1280, 250)}
TIMED_PHOTOS = 40
FIGURES = ("ap", "ap50", "count_error")


def ours(
    model: str, data: Path, dataset: Dataset, folder: Path, args: argparse.Namespace
) -> tuple[list, dict]:
    if not (folder / "best.pth").exists():
        start = [] if args.pretrained else ["--cfg-options=model.init_cfg=None"]
        agri_mmdet("train", data, "--model", model, "--out", folder, *start)
    back_ends = {"default": load(folder), "torch": load(folder / "best.pth")}
    photos = [str(photo.path) for photo in dataset.splits["val"]]
    times = {name: median_ms(detect, photos[:TIMED_PHOTOS]) for name, detect in back_ends.items()}
    return back_ends["default"](photos, back_ends["default"].candidate_thr), times


def theirs(
    model: str, data: Path, dataset: Dataset, folder: Path, args: argparse.Namespace
) -> tuple[list | None, dict]:
    (size, epochs), python, found = SETS[data.name], args.peer_python, None
    photos = [str(photo.path) for photo in dataset.splits["val"]]
    job = dict(model=model, folder=str(folder.resolve()))
    if args.untrained_peer:
        weights = ask_peer(python, "untrained", classes=len(dataset.classes), **job)["weights"]
    else:
        weights = str(folder / "train/weights/best.pt")
        if not Path(weights).exists():
            yaml = as_yolo(data, folder.with_name("data"))
            ask_peer(
                python, "train", data=yaml, size=size, epochs=args.peer_epochs or epochs, **job
            )
        rows = ask_peer(python, "predict", weights=weights, size=size, photos=photos)["found"]
        found = as_detections(rows, dataset.classes)
    return found, ask_peer(
        python, "latency", weights=weights, size=size, photos=photos[:TIMED_PHOTOS]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=list(SETS), choices=list(SETS))
    parser.add_argument("--ours", nargs="+", default=["fieldnet", "fieldnet_large"])
    parser.add_argument("--peers", nargs="+", default=["yolo11n", "yolo26n"])
    parser.add_argument("--peer-epochs", type=int, help="in place of each set's own")
    parser.add_argument("--untrained-peer", action="store_true", help="only time the peer")
    parser.add_argument("--pretrained", action="store_true")
    args = parser.parse_args()

    results = []
    for name in args.sets:
        data, dataset = args.data / name, read_dataset(args.data / name)
        for model in (*args.peers, *args.ours):
            job = (model, data, dataset, args.out / name / model)
            found, times = (ours if model in args.ours else theirs)(*job, args)
            figures = (
                evaluate(dataset.splits["val"], found, dataset.classes).figures if found else {}
            )
            results.append(
                dict(set=name, model=model, ms=times) | {k: figures.get(k) for k in FIGURES}
            )
    (args.out / "results.json").write_text(json.dumps(results, indent=1))

    rows = []
    for row in results:
        peers = [r for r in results if r["set"] == row["set"] and r["model"] in args.peers]
        ratio = min(min(peer["ms"].values()) for peer in peers) / min(row["ms"].values())
        accuracy = ["" if row[name] is None else f"{100 * row[name]:.1f}" for name in FIGURES]
        times = ", ".join(f"{name} {ms:.1f}" for name, ms in row["ms"].items())
        rows.append([row["set"], row["model"], *accuracy, times, f"{ratio:.2f}x"])
    header = ["Set", "Model", "AP", "AP50", "Count error", "File to boxes, ms", "Speed"]
    (args.out / "results.md").write_text(markdown_table(header, rows))
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
