"""Writing a checkpoint as one ONNX file, and proving that it answers as torch does."""

import io
import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.files import replacing
from agri_mmdet.core.tiles import pad_to_grid
from agri_mmdet.data.annotations import LabelledPhoto
from agri_mmdet.plugin.deploy.checkpoint import rebuild
from agri_mmdet.plugin.models.classifiers.crop_classifier import CropClassifier
from agri_mmdet.plugin.models.detectors.photo_detector import PhotoDetector
from agri_mmdet.runtime.backends.agreement import SAME_ARITHMETIC, blotches
from agri_mmdet.runtime.backends.choice import load_exported
from agri_mmdet.runtime.backends.exported import ExportedModel
from agri_mmdet.runtime.backends.int8_check import Int8Check, check_int8
from agri_mmdet.runtime.backends.quantization import quantize
from agri_mmdet.runtime.io.metadata import file_checksum
from agri_mmdet.runtime.predictor import Predictor
from agri_mmdet.runtime.species import SpeciesPredictor

OPSET = 17
TRACED_SIZE, CHECKED_SIZES = (256, 320), ((352, 224), (150, 403))
TRACED_CROPS, LOGIT_TOLERANCE = 2, 0.01
CHECKED_PHOTOS = 60  # at most, for 8 bits


class _Traced(nn.Module):
    def __init__(self, detector: PhotoDetector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.detector.network(images)


def export_onnx(checkpoint: Path, out: Path) -> None:
    write_export(trace_checkpoint(checkpoint), out)


def write_export(model: ExportedModel, out: Path) -> None:
    with replacing(out) as partial:
        partial.write_bytes(model.to_bytes())


def with_int8(
    model: ExportedModel,
    training: Sequence[LabelledPhoto],
    validation: Sequence[LabelledPhoto],
    seconds: float = math.inf,
) -> tuple[ExportedModel, Int8Check]:
    """With an 8-bit copy, if that counts as the float model does. `seconds` limits the check."""
    both, rng = replace(model, int8=quantize(model, training)), np.random.default_rng(0)
    photos = [split[i] for split in (validation, training) for i in rng.permutation(len(split))]
    first = next(photo for photo in photos if not photo.ignored.all())
    photos = list({photo.path: photo for photo in (first, *photos)}.values())[:CHECKED_PHOTOS]
    predictors = load_exported(model, "onnxruntime"), load_exported(both, "cpu")
    check = check_int8(*predictors, photos, seconds)
    return replace(both, int8_shift=check.shift) if check.passed else model, check


def trace_checkpoint(checkpoint: Path) -> ExportedModel:
    detector, card = rebuild(checkpoint)
    if not detector.exportable:
        raise UserError(
            f"{checkpoint}: only our dense heads, and Faster or Cascade R-CNN with RoIAlign, can "
            "be exported. Predict with the checkpoint itself."
        )
    if card.score_thr is None:
        raise UserError(
            f"{checkpoint}: these weights were never validated, so they have no counting "
            "threshold. Export the best.pth of a finished run."
        )
    try:
        graph = _trace_detector(detector)
        classifier = _trace_classifier(detector.classifier) if card.has_classifier else None
    except RuntimeError as error:  # such as a user's module with an operator that ONNX lacks
        cause = str(error).splitlines()[0]
        raise UserError(
            f"{checkpoint}: cannot be exported ({cause}). Predict with the checkpoint itself."
        ) from error
    model = ExportedModel(checkpoint, card, graph, classifier, file_checksum(checkpoint))
    if differing := _differing(detector.predictor(card), load_exported(model, "onnxruntime")):
        raise UserError(
            f"{checkpoint}: the exported model's {differing} differ from torch's, so it was "
            "not written. Predict with the checkpoint itself, and report this."
        )
    return model


def _differing(original: Predictor, exported: Predictor) -> str | None:
    for size in CHECKED_SIZES:
        image = pad_to_grid(blotches(*size), original.card.pad_size_divisor)
        if not SAME_ARITHMETIC.holds(original.network(image), exported.network(image)):
            return "boxes"
    if isinstance(original, SpeciesPredictor) and original.classifier:
        assert isinstance(exported, SpeciesPredictor) and exported.classifier
        crops = _blotched_crops(TRACED_CROPS + 3, original.species.crop_size)
        logits = original.classifier(crops), exported.classifier(crops)
        if not np.allclose(*logits, rtol=LOGIT_TOLERANCE, atol=LOGIT_TOLERANCE):
            return "classes"
    return None


def _trace_detector(detector: PhotoDetector) -> bytes:
    axes = {
        "images": {1: "height", 2: "width"},
        "boxes": {1: "candidates"},
        "scores": {1: "candidates"},
    }
    return _trace(_Traced(detector), blotches(*TRACED_SIZE)[None], axes)


def _trace_classifier(classifier: CropClassifier) -> bytes:
    axes = {"crops": {0: "objects"}, "logits": {0: "objects"}}
    return _trace(classifier, _blotched_crops(TRACED_CROPS, classifier.crop_size), axes)


def _trace(module: nn.Module, example: np.ndarray, axes: dict[str, dict[int, str]]) -> bytes:
    """`axes` names the input and then the outputs, each with its axes of any length."""
    written = io.BytesIO()
    # The tracing exporter is the one that every torch from 2.1 on has.
    exporter = {"dynamo": False} if torch.__version__ >= "2.5" else {}
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # what they warn of, `_differing` tests
        torch.onnx.export(
            module.eval(),
            (torch.from_numpy(example),),
            written,  # type: ignore[arg-type]
            input_names=list(axes)[:1],
            output_names=list(axes)[1:],
            dynamic_axes=axes,
            opset_version=OPSET,
            **exporter,  # type: ignore[arg-type]
        )
    return written.getvalue()


def _blotched_crops(count: int, size: int) -> np.ndarray:
    return blotches(count * size, size).reshape(count, size, size, 3)
