"""Training on what is done. It has its own process, so the page stays quick and can stop it."""

import re
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from agri_mmdet.core.boxes import clip
from agri_mmdet.core.errors import UserError
from agri_mmdet.core.images import read_image, write_image
from agri_mmdet.core.outputs import UNFINISHED, find_weights
from agri_mmdet.data.annotations import LabelledPhoto
from agri_mmdet.data.corrections import Correction
from agri_mmdet.data.formats import voc
from agri_mmdet.data.formats.review_marks import centred_in

# Steps, and not minutes, so that a slow laptop gets as good a model as a fast one.
QUICK_STEPS, LONG_STEPS = 400, 4000
_POLL_S = 0.3
_SCRATCH = ".training-"


class StoppedError(Exception):
    """The user has stopped the job."""


def has_objects(correction: Correction) -> bool:
    """Whether something in it is both checked and counted."""
    is_checked = correction.done or centred_in(correction.corners, correction.parts)
    return bool((is_checked & ~correction.ignored).any())


def train_on(
    corrections: dict[Path, Correction],
    run: Path,
    weights: Path | None,
    steps: int,
    report: Callable[[float], None],
    stop: threading.Event,
) -> None:
    """`corrections` are by their photos' paths. A run that does not finish is removed."""
    for left_by_a_kill in run.parent.glob(f"{_SCRATCH}*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with TemporaryDirectory(prefix=_SCRATCH, dir=run.parent) as scratch:
        data, log = Path(scratch, "data"), Path(scratch, "output.txt")
        write_training_data(corrections, data)
        # FieldNet alone: the classifier of species would need a download.
        command = [sys.executable, "-m", "agri_mmdet", "train", data, "--model", "fieldnet"]
        command += ["--out", run, *[f"--weights={weights}"] * bool(weights)]
        settings = [f"train_cfg.max_iters={steps}", "train_cfg.validations=1"]
        settings.append("default_hooks.logger.interval=10")
        command += [f"--cfg-options={setting}" for setting in settings]
        with log.open("wb") as output:
            # Not in the user's folder, where `-m` would import any Python file that lies there.
            process = subprocess.Popen(
                list(map(str, command)), cwd=scratch, stdout=output, stderr=output
            )
        while process.poll() is None:
            if stop.wait(_POLL_S):
                process.kill()
                process.wait()
            elif step := _last_step(run):
                report(step / steps)
        if (run / UNFINISHED).exists() or not find_weights(run):
            shutil.rmtree(run, ignore_errors=True)
            if stop.is_set():
                raise StoppedError
            said = log.read_text(errors="replace").strip().rpartition("Error: ")[2][-500:]
            raise UserError(f"Training failed: {said}")


def write_training_data(corrections: dict[Path, Correction], folder: Path) -> None:
    """Done photos, and done parts cut out, which spends no step on the rest of their photo."""
    classes = tuple(dict.fromkeys(name for each in corrections.values() for name in each.names))
    folder.mkdir()
    photos = []
    for number, (path, correction) in enumerate(corrections.items()):
        photo = correction.labelled(path, classes)
        if correction.done:
            photos.append(replace(photo, path=folder / f"{number}{path.suffix}"))
            shutil.copyfile(path, photos[-1].path)
        elif correction.parts:
            photos += _cut_parts(photo, correction, folder / str(number))
    if len(with_objects := [photo for photo in photos if not photo.ignored.all()]) == 1:
        # Nothing can be set aside, so the threshold is chosen on the photo that was learnt.
        (only,) = with_objects
        photos.append(replace(only, path=folder / "val" / only.path.name))
        photos[-1].path.parent.mkdir()
        shutil.copyfile(only.path, photos[-1].path)
    # Ignored boxes take a class that is in use, or an unchecked draft's would join the model.
    in_use = with_objects[0].labels[~with_objects[0].ignored][0]
    for photo in photos:
        labels = np.where(photo.ignored, in_use, photo.labels)
        voc.write(photo.path.with_suffix(".xml"), replace(photo, labels=labels), classes)


def _cut_parts(photo: LabelledPhoto, correction: Correction, stem: Path) -> Iterator[LabelledPhoto]:
    pixels = read_image(photo.path)
    for number, part in enumerate(correction.parts):
        left, top, right, bottom = map(round, part)
        width, height = right - left, bottom - top
        boxes = clip(photo.boxes - (left, top, left, top), width, height)
        shows = (boxes[:, 2:] - boxes[:, :2] >= 1).all(axis=1)
        is_sliver = ~centred_in(photo.boxes, [part])
        path = stem.with_name(f"{stem.name}_{number}.png")
        write_image(path, pixels[top:bottom, left:right])
        columns = boxes[shows], photo.labels[shows], (photo.ignored | is_sliver)[shows]
        yield LabelledPhoto(path, width, height, *columns)


def _last_step(run: Path) -> int:
    with suppress(OSError):
        for log in run.glob("*/vis_data/scalars.json"):
            return max(map(int, re.findall(r'"iter": (\d+)', log.read_text())), default=0)
    return 0
