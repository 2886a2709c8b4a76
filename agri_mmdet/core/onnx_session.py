"""Starting ONNX Runtime."""

from types import ModuleType
from typing import Any

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def _library() -> ModuleType:
    # Late, and after OpenCV: in a conda environment its wheel loads the system's older C++
    # library, with which conda's own packages then fail to load.
    import cv2  # noqa: F401
    import onnxruntime

    # Our package sets ORT_DISABLE_TELEMETRY, but that comes too late if ONNX Runtime was already
    # loaded, and some Windows builds ignore it.
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def has_cuda() -> bool:
    return CUDA in _library().get_available_providers()


def open_session(model: bytes, providers: list, threads: int, optimise: bool = True) -> Any:
    """One that raises where ONNX Runtime would move to the CPU."""
    onnxruntime = _library()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # Left to itself, it pins a thread to every core of the machine, whatever `taskset` says.
    options.intra_op_num_threads = threads
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Between photos the cores are needed for decoding.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=False)
    session.disable_fallback()  # older versions ignore the argument
    return session
