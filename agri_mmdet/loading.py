"""Opening any MODEL: a run folder, a checkpoint, an ONNX file or a bundled model's name."""

import re
import shutil
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.outputs import BEST, find_weights
from agri_mmdet.runtime.backends.choice import load_exported
from agri_mmdet.runtime.backends.exported import ExportedModel
from agri_mmdet.runtime.io.metadata import file_checksum
from agri_mmdet.runtime.predictor import Predictor

BUNDLED = Path(__file__).parent / "bundled"


def find_model(model: str | Path) -> Path:
    """The file that holds the model."""
    path = Path(model)
    bundled = {file.stem: file for file in BUNDLED.glob("*.onnx")}
    # A folder of photos may well share a bundled model's name, so only a run folder wins over it.
    for file in (path, find_weights(path), bundled.get(str(model))):
        if file and file.is_file():
            return file
    raise UserError(
        f"{model}: no model there. Give a run folder, a .pth or .onnx file, or a bundled model "
        f"({', '.join(sorted(bundled))})."
    )


def find_checkpoint(model: str | Path) -> Path:
    """The model's torch weights, which a bundled model has beside its ONNX file."""
    path = find_model(model)
    if path.parent == BUNDLED:
        return path.with_suffix(".pth")
    if path.suffix.lower() == ".onnx":
        raise UserError(f"{path}: an ONNX file can only predict. Give the run that it came from.")
    return path


def find_export(file: Path) -> ExportedModel | None:
    """The ONNX file itself, or the export that training left beside these very weights."""
    if file.suffix.lower() == ".onnx":
        return ExportedModel.read(file)
    if file.name == BEST and (beside := file.with_suffix(".onnx")).is_file():
        with suppress(UserError):  # the checkpoint serves instead
            if (model := ExportedModel.read(beside)).source == file_checksum(file):
                return model
    return None


def load(model: str | Path, device: str | None = None) -> Predictor:
    """Open a model, by default on CUDA if there is one and else in the CPU's fastest way.

    `device` is "cpu", "cuda" or "cuda:N". On the CPU, "openvino" asks for that back end, and
    "onnxruntime" for that one in float32. A checkpoint that is named itself runs on torch.
    """
    path = find_model(model)
    if not re.fullmatch(r"cpu|cuda(:\d+)?|openvino|onnxruntime", device or "cpu"):
        raise UserError(f"{device}: not a device. Use cpu, cuda, openvino or onnxruntime.")
    is_checkpoint = path.suffix.lower() != ".onnx"
    needs_export = device in ("openvino", "onnxruntime")
    on_gpu = device.startswith("cuda") if device else is_checkpoint and _torch_may_have_a_gpu()
    prefers_torch = is_checkpoint and (on_gpu or Path(model).is_file()) and find_spec("torch")
    if (needs_export or not prefers_torch) and (exported := find_export(path)):
        predictor = load_exported(exported, device)
    elif needs_export:
        raise UserError(f"{device}: not a device for a checkpoint. Export the model first.")
    else:
        from agri_mmdet.plugin.deploy.torch_model import load_torch

        predictor = load_torch(path, device)
    return predictor


def _torch_may_have_a_gpu() -> bool:
    """Without importing torch, which takes seconds."""
    torch = find_spec("torch") if shutil.which("nvidia-smi") else None
    return bool(torch and any(Path(torch.origin or "").parent.glob("lib/*torch_cuda*")))
