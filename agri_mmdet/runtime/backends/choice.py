"""Choosing the back end and the precision for an exported model."""

import logging
import platform
import threading
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.onnx_session import has_cuda
from agri_mmdet.runtime.backends import onnx_runtime
from agri_mmdet.runtime.backends.agreement import OTHER_ROUNDING, blotches
from agri_mmdet.runtime.backends.exported import ExportedModel
from agri_mmdet.runtime.backends.onnx_runtime import Graph
from agri_mmdet.runtime.predictor import Predictor
from agri_mmdet.runtime.species import make_predictor

CLASSIFIER_LOGIT_TOLERANCE = 1.0
Outputs = list[np.ndarray]
Agreement = Callable[[Outputs, Outputs], bool]


def load_exported(model: ExportedModel, device: str | None = None) -> Predictor:
    """`device` is as in `agri_mmdet.load`."""
    graphs = _Graphs(model, device)
    return make_predictor(graphs.detect, graphs.card, graphs.classify if model.classifier else None)


class _Graphs:
    """A pickled copy chooses its back end anew, as it may be opened on another machine."""

    def __init__(self, model: ExportedModel, device: str | None, may_round: bool = False) -> None:
        if not (graphs := _on_gpu(model, device)):
            # The accuracy check of the 8-bit copy has covered a classifier in bfloat16 too.
            may_round = may_round or device == "openvino" or bool(model.int8)
            model = model if device == "onnxruntime" else model.in_8_bits()
            graphs = _on_cpu(model, device, may_round)
        self.card, (self._detector, self._classifier) = model.card, graphs
        # The card's thresholds are for one precision, so a copy must keep to it.
        self._copied = replace(model, int8=None, path=Path(model.path.name)), device, may_round

    def __reduce__(self) -> tuple:
        return _Graphs, self._copied

    def detect(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        boxes, scores = self._detector(image[None])
        return boxes[0], scores[0]

    def classify(self, crops: np.ndarray) -> np.ndarray:
        assert self._classifier
        return self._classifier(crops)[0]


def _on_gpu(model: ExportedModel, device: str | None) -> tuple[Graph, Graph | None] | None:
    if not (device.startswith("cuda") if device else has_cuda()):
        return None
    if not (detector := onnx_runtime.on_gpu(model.detector, model.path, device)):
        return None
    if not model.classifier:
        return detector, None
    return detector, onnx_runtime.on_gpu(model.classifier, model.path, device or "cuda")


def _on_cpu(
    model: ExportedModel, device: str | None, may_round: bool
) -> tuple[Graph, Graph | None]:
    has_openvino = find_spec("openvino") is not None
    if device == "openvino" and not has_openvino:
        raise UserError("--device openvino needs: pip install openvino")
    is_x86 = platform.machine() in ("x86_64", "AMD64")  # on Arm it is untested
    uses_openvino = device == "openvino" or (device != "onnxruntime" and has_openvino and is_x86)

    def graph(content: bytes, agree: Agreement, fixed_sizes: bool) -> Graph:
        if uses_openvino:
            return _ProvenOpenVino(content, model.path, agree, may_round, fixed_sizes)
        return onnx_runtime.CpuGraph(content, model.path)

    detector = graph(model.detector, _candidates_agree, fixed_sizes=True)
    if not model.classifier:
        return detector, None
    return detector, graph(model.classifier, _logits_agree, fixed_sizes=False)  # batches vary


def _candidates_agree(reference: Outputs, other: Outputs) -> bool:
    return OTHER_ROUNDING.holds((reference[0][0], reference[1][0]), (other[0][0], other[1][0]))


def _logits_agree(reference: Outputs, other: Outputs) -> bool:
    return np.allclose(other[0], reference[0], rtol=0.1, atol=CLASSIFIER_LOGIT_TOLERANCE)


class _ProvenOpenVino:
    """OpenVINO if it answers as ONNX Runtime does on this processor, and else ONNX Runtime.

    The proof waits for the first input, so that it tests the kernels that will be used.
    """

    def __init__(
        self, model: bytes, path: Path, agree: Agreement, bfloat16: bool, fixed_sizes: bool
    ) -> None:
        self._model, self._path, self._agree = model, path, agree
        self._bfloat16, self._fixed_sizes = bfloat16, fixed_sizes
        self._chosen: Graph | None = None
        self._lock = threading.Lock()

    def __call__(self, inputs: np.ndarray) -> Outputs:
        with self._lock:
            self._chosen = self._chosen or self._choose(inputs.shape)
        return self._chosen(inputs)

    def _choose(self, shape: tuple[int, ...]) -> Graph:
        reference = onnx_runtime.CpuGraph(self._model, self._path)
        probe = blotches(shape[0] * shape[1], shape[2]).reshape(shape)
        expected = reference(probe)
        try:
            from agri_mmdet.runtime.backends.openvino_runtime import OpenVinoGraph

            graph = OpenVinoGraph(self._model, self._bfloat16, self._fixed_sizes)
            if self._agree(expected, graph(probe)):
                return graph
            cause = "its results are wrong on this processor"
        except (ImportError, OSError, RuntimeError) as error:
            cause = str(error).strip().splitlines()[-1]
        logging.getLogger(__name__).warning("Using ONNX Runtime, as OpenVINO failed: %s.", cause)
        return reference
