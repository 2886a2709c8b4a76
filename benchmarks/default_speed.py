"""The default path's speed, beside Ultralytics' fastest back end.

    python benchmarks/default_speed.py DATA --peer-python peer/bin/python --out runs/speed

DATA holds the sets logs, traps and tomatoes. FieldNet is trained on each for three minutes, unless
--out has the run. The peer is untrained, so it has no boxes to handle: its times are lower bounds.
The two sides take turns, and each one's best round counts, as a shared machine's speed drifts.
"""

import argparse
import json
import shutil
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

import av
import cv2
from common import agri_mmdet, as_yolo, ask_peer, photo_times_ms

from agri_mmdet import load
from agri_mmdet.data.reading import read_dataset
from agri_mmdet.report.tables import markdown_table

PEER_SIZES = {"logs": 640, "traps": 1280, "tomatoes": 640}
PHOTOS, FRAMES, ROUNDS = 1000, 600, 3
PHONE_PIXELS = 10**7


class Trial:
    """One set's run and the peer's exports for it. Both are made once."""

    def __init__(self, name: str, args: argparse.Namespace) -> None:
        self.name, self.python, self.folder = name, args.peer_python, args.out.resolve() / name
        self.run, data = self.folder / "run", args.data / name
        dataset = read_dataset(data, check_pixels=False)
        photos = dataset.splits["val"] if len(dataset.splits["val"]) >= 20 else dataset.photos
        self.photos = [str(photo.path) for photo in photos]
        self.phone_photos = [str(p.path) for p in photos if p.width * p.height > PHONE_PIXELS]
        if not (self.run / "best.pth").exists():
            agri_mmdet("train", data, "--minutes", 3, "--out", self.run)
        if not (listed := self.folder / "peer.json").exists():
            job = dict(model="yolo26n", classes=len(dataset.classes), folder=str(self.folder))
            weights = ask_peer(self.python, "untrained", **job)["weights"]
            job = dict(weights=weights, size=PEER_SIZES[name], photo=self.photos[0])
            yaml = as_yolo(data, self.folder / "data")
            listed.write_text(json.dumps(ask_peer(self.python, "export", data=yaml, **job)))
        self.exports = json.loads(listed.read_text())

    def latency(self) -> list[list]:
        exported = self.folder / "model.onnx"
        agri_mmdet("export", self.run, "--out", exported, "--overwrite")
        return self._file_to_boxes(self.name, self.photos, {"run": self.run, "export": exported})

    def phone_latency(self) -> list[list]:
        return self._file_to_boxes(f"{self.name} at 12 MP", self.phone_photos, {"run": self.run})

    def _file_to_boxes(self, title: str, photos: list[str], models: dict[str, Path]) -> list[list]:
        peers, ours = [], []
        for _ in range(ROUNDS):
            peers.append(ask_peer(self.python, "time_exports", photos=photos, **self.exports))
            ours.append({what: photo_times_ms(load(path), photos) for what, path in models.items()})
        return [
            _row(
                f"{title}, `load({what})`, {kind} ms",
                [of_round[what][kind] for of_round in ours],
                [{name: times[kind] for name, times in of_round.items()} for of_round in peers],
            )
            for what in models
            for kind in ("median", "mean")
        ]

    def folder_of_photos(self) -> list[list]:
        if not (folder := self.folder / "photos").exists():
            folder.mkdir()
            for number, photo in enumerate(islice(cycle(self.photos), PHOTOS)):
                shutil.copyfile(photo, folder / f"{number}.jpg")
        return [self._whole_command(f"{PHOTOS:,} photos", folder)]

    def video(self) -> list[list]:
        if not (path := self.folder / "pan.mp4").exists():
            strip = cv2.hconcat([cv2.imread(photo) for photo in self.photos[:10]])
            side = len(strip)
            with av.open(str(path), "w") as file:
                stream = file.add_stream("h264", 30, width=side, height=side)
                for left in range(0, 8 * FRAMES, 8):
                    pixels = strip[:, left : left + side].copy()
                    file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
                file.mux(stream.encode())
        return [self._whole_command(f"a video of {FRAMES} frames", path)]

    def _whole_command(self, title: str, source: Path) -> list:
        """Ours from the start of Python to the last file; the peer's streaming loop alone."""
        peers, seconds, out = [], [], self.folder / "counts"
        for _ in range(ROUNDS):
            peers.append(ask_peer(self.python, "stream", source=str(source), **self.exports))
            shutil.rmtree(out, ignore_errors=True)
            command = ["predict", self.run, source, "--out", out, "--no-pictures"]
            started = time.perf_counter()
            subprocess.run(
                [sys.executable, "-m", "agri_mmdet", *command], check=True, capture_output=True
            )
            seconds.append(time.perf_counter() - started)
        return _row(f"{self.name}, `predict` on {title}, s", seconds, peers)


def _row(title: str, our_rounds: list[float], peer_rounds: list[dict[str, float]]) -> list:
    ours = min(our_rounds)
    peers = {name: min(of_round[name] for of_round in peer_rounds) for name in peer_rounds[0]}
    theirs = " / ".join(f"{value:.1f}" for value in peers.values())
    return [title, f"{ours:.1f}", theirs, f"{min(peers.values()) / ours:.1f}x"]


ROWS = {
    "logs": ("logs", Trial.latency),
    "traps": ("traps", Trial.latency),
    "tomatoes": ("tomatoes", Trial.latency),
    "phone": ("tomatoes", Trial.phone_latency),
    "folder": ("logs", Trial.folder_of_photos),
    "video": ("logs", Trial.video),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--rows", nargs="+", default=list(ROWS), choices=list(ROWS))
    args = parser.parse_args()
    rows = [row for name, measure in map(ROWS.get, args.rows) for row in measure(Trial(name, args))]
    print(markdown_table(["", "FieldNet", "YOLO26n in OpenVINO / in 8 bits", "Speed"], rows))
