"""Running an ONNX graph on ONNX Runtime."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.onnx_session import CPU, CUDA, has_cuda, open_session
from agri_mmdet.core.parallel import has_one_core, usable_cores

# A graph's one input -> its outputs. Several threads may call it at once.
Graph = Callable[[np.ndarray], list[np.ndarray]]

_LARGE_MODEL_BYTES = 8_000_000


def read_metadata(model: bytes, path: Path) -> dict[str, str]:
    return _cpu_session(model, path, 1, optimise=False).get_modelmeta().custom_metadata_map


class CpuGraph:
    def __init__(self, model: bytes, path: Path) -> None:
        self._model, self._path = model, path
        self._sessions: dict[int, Any] = {}  # by their number of threads
        self._lock = threading.Lock()

    def __call__(self, inputs: np.ndarray) -> list[np.ndarray]:
        threads = 1 if runs_side_by_side(self._model) else usable_cores()
        with self._lock:
            if threads not in self._sessions:
                self._sessions[threads] = _cpu_session(self._model, self._path, threads)
            if threads > 1:  # one call at a time has them all
                return _run(self._sessions[threads], inputs)
        return _run(self._sessions[threads], inputs)


def runs_side_by_side(model: bytes) -> bool:
    """A large network keeps all cores busy by itself, and its layers take a gigabyte a call."""
    return has_one_core() and len(model) < _LARGE_MODEL_BYTES


def on_gpu(model: bytes, path: Path, device: str | None) -> Graph | None:
    """`device` is "cuda" or "cuda:N". Without one, a GPU that does not start gives None."""
    if not has_cuda():
        raise UserError(f"{path}: running it on {device} needs onnxruntime-gpu. Use --device cpu.")
    gpu = int((device or "").partition(":")[2] or 0)

    def run(inputs: np.ndarray) -> list[np.ndarray]:
        try:
            return _run(session, inputs)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise UserError(f"{path}: the GPU failed ({error}). Use --device cpu.") from error

    try:
        session = open_session(model, [(CUDA, {"device_id": gpu}), CPU], usable_cores())
    except Exception as error:
        cause = str(error)
    else:
        if CUDA in session.get_providers():  # it drops a provider that it cannot load
            return run
        cause = "its CUDA provider did not load"
    failure = f"ONNX Runtime cannot use GPU {gpu} ({cause})."
    if device:
        raise UserError(
            f"{path}: {failure} Check the GPU's number, its driver, CUDA and cuDNN, "
            "or use --device cpu."
        )
    logging.getLogger(__name__).warning("%s Running on the CPU.", failure)
    return None


def _run(session: Any, inputs: np.ndarray) -> list[np.ndarray]:
    return session.run(None, {session.get_inputs()[0].name: inputs})


def _cpu_session(model: bytes, path: Path, threads: int, optimise: bool = True) -> Any:
    try:
        return open_session(model, [CPU], threads, optimise)
    except Exception as error:
        raise UserError(f"{path}: not a whole ONNX model. Copy or export it again.") from error
