"""Devices and telemetry. No GPU is used, and no library is ever loaded with its telemetry on."""

import os
from importlib.util import find_spec

import numpy as np
import onnxruntime
import pytest

import agri_mmdet
from agri_mmdet.core import nms
from agri_mmdet.runtime.backends.agreement import blotches

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
FAKES_FIRST = "import sys; sys.path.insert(0, sys.argv[1])"
PHOTO = np.zeros((64, 64, 3), np.uint8)


class Gpu:
    """Stands in for the compiled session, so that ONNX Runtime's own fallback code runs."""

    def __init__(self, monkeypatch):
        self.fault, self.used = None, None
        binding = onnxruntime.capi.onnxruntime_inference_collection.C
        compiled, gpu = binding.InferenceSession, self

        class Session:
            def __new__(cls, *arguments):
                is_nms = nms.GRAPH.read_bytes() in arguments  # which always runs on the CPU
                return compiled(*arguments) if is_nms else super().__new__(cls)

            def __init__(self, *arguments):
                self.real = compiled(*arguments)

            def __getattr__(self, name):
                return getattr(self.real, name)

            def initialize_session(self, providers, options, disabled):
                if CUDA in providers and gpu.fault == "no such GPU":
                    raise RuntimeError("invalid device ordinal")
                self.providers = [CPU] if gpu.fault == "no cuDNN" else providers
                gpu.used = options[0]["device_id"] if CUDA in self.providers else "cpu"
                self.real.initialize_session([CPU], [{}], disabled)

            def get_providers(self):
                return self.providers

            def run(self, *arguments):
                if CUDA in self.providers and gpu.fault == "fails later":
                    raise binding.EPFail("out of memory")
                return self.real.run(*arguments)

        monkeypatch.setattr(binding, "InferenceSession", Session)
        for module in (binding, onnxruntime):
            monkeypatch.setattr(module, "get_available_providers", lambda: [CUDA, CPU])


@pytest.fixture
def gpu(monkeypatch):
    return Gpu(monkeypatch)


@pytest.mark.parametrize(
    ("device", "used"), [(None, "0"), ("cuda", "0"), ("cuda:1", "1"), ("cpu", "cpu")]
)
def test_the_device_asked_for_is_used(gpu, device, used):
    assert len(agri_mmdet.load("pears", device)(PHOTO)) == 0
    assert gpu.used == used


@pytest.mark.parametrize("fault", ["no such GPU", "no cuDNN"])
def test_a_gpu_that_does_not_start(gpu, fault, caplog):
    gpu.fault = fault
    with pytest.raises(agri_mmdet.UserError, match=r"cannot use GPU 1 .* --device cpu"):
        agri_mmdet.load("pears", "cuda:1")
    agri_mmdet.load("pears")
    assert gpu.used == "cpu" and "Running on the CPU" in caplog.text


@pytest.mark.parametrize("device", [None, "cuda"])
def test_a_gpu_that_fails_while_running(gpu, device):
    gpu.fault = "fails later"
    with pytest.raises(agri_mmdet.UserError, match=r"the GPU failed \(out of memory\)"):
        agri_mmdet.load("pears", device)(PHOTO)


def test_a_broken_file_is_not_blamed_on_the_gpu(gpu, tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"half")
    with pytest.raises(agri_mmdet.UserError, match="not a whole ONNX model"):
        agri_mmdet.load(tmp_path / "model.onnx", "cuda")


@pytest.mark.parametrize(
    "loading",
    [
        "import agri_mmdet; agri_mmdet.load('pears')",
        "import agri_mmdet.runtime.backends.quantization",
    ],
)
def test_telemetry_is_off_before_onnx_runtime_loads(run, tmp_path, loading):
    (tmp_path / "onnxruntime.py").write_text(
        "import os; print('switch:', os.environ['ORT_DISABLE_TELEMETRY']); raise SystemExit"
    )
    program = f"{FAKES_FIRST}; {loading}"
    assert "switch: 1" in run("-c", program, tmp_path, env={"ORT_DISABLE_TELEMETRY": ""})


def test_telemetry_is_stopped_where_onnx_runtime_was_loaded_first(run):
    program = (
        "import onnxruntime; onnxruntime.disable_telemetry_events = lambda: print('stopped');"
        "import agri_mmdet; agri_mmdet.load('pears')"
    )
    assert "stopped" in run("-c", program, env={"ORT_DISABLE_TELEMETRY": "1"})


@pytest.mark.skipif(not find_spec("openvino"), reason="needs openvino")
def test_openvino_never_loads_its_telemetry(run, tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('telemetry was loaded')")
    program = f"{FAKES_FIRST}; import agri_mmdet as a; print(a.load('pears', 'openvino').classes)"
    assert "pear" in run("-c", program, tmp_path)


@pytest.fixture
def scene():
    return blotches(160, 192)


@pytest.mark.skipif(not find_spec("openvino"), reason="needs openvino")
@pytest.mark.parametrize("fault", ["zeros", "nan", "error", None])
def test_openvino_is_used_only_if_it_answers_rightly(monkeypatch, caplog, scene, fault):
    from agri_mmdet.runtime.backends.openvino_runtime import OpenVinoGraph

    real, calls = OpenVinoGraph.__call__, []

    def faulty(self, inputs):
        calls.append(1)
        if fault == "error":
            raise RuntimeError("no such kernel")
        boxes, scores = real(self, inputs)
        return [boxes, scores * {"zeros": 0, "nan": np.nan, None: 1}[fault]]

    monkeypatch.setattr(OpenVinoGraph, "__call__", faulty)
    scores = agri_mmdet.load("pears", "openvino").network(scene)[1]
    assert scores.max() == pytest.approx(
        agri_mmdet.load("pears", "onnxruntime").network(scene)[1].max(), rel=0.5
    )
    assert (len(calls), "OpenVINO failed" in caplog.text) == ((1, True) if fault else (2, False))


@pytest.mark.skipif(not find_spec("openvino"), reason="needs openvino")
def test_counts_hold_under_an_instruction_cap(run, trained, insects):
    photo = min(insects.glob("*.jpg"))
    program = (
        "import sys, agri_mmdet as a; print(len(a.load(sys.argv[1], 'openvino')(sys.argv[2])))"
    )
    capped = run("-c", program, trained, photo, env={"ONEDNN_MAX_CPU_ISA": "AVX2"})
    assert int(capped) == pytest.approx(len(agri_mmdet.load(trained)(photo)), abs=2)
    assert int(capped) > 5


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
@pytest.mark.parametrize("device", ["cpu", "onnxruntime"])
def test_no_thread_leaves_the_cores_that_the_process_was_given(run, device):
    program = (
        "import os, sys; core = {min(os.sched_getaffinity(0))}; os.sched_setaffinity(0, core);"
        "import agri_mmdet, numpy; detect = agri_mmdet.load('pears', sys.argv[1]);"
        "detect([numpy.zeros((64, 64, 3), 'uint8')] * 3);"
        "print(all(os.sched_getaffinity(int(t)) == core for t in os.listdir('/proc/self/task')))"
    )
    assert run("-c", program, device).strip() == "True"
