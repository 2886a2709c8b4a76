"""Running an exported model on OpenVINO, which uses bfloat16 where the processor has it."""

import sys
from pathlib import Path

import numpy as np

from agri_mmdet.core.errors import UserError
from agri_mmdet.runtime.card import CARD_KEY, ModelCard
from agri_mmdet.runtime.predictor import Predictor


def load_openvino(path: Path) -> Predictor:
    # Importing OpenVINO reports usage to its maker, unless this module is missing.
    sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]
    try:
        import openvino
    except ImportError as error:
        raise UserError("--device openvino needs: pip install openvino") from error
    core = openvino.Core()
    try:
        model = core.read_model(path.read_bytes())
    except RuntimeError as error:
        raise UserError(f"{path}: not a whole ONNX model. Copy or export it again.") from error
    key = ["framework", CARD_KEY]
    card = ModelCard.from_json(
        model.get_rt_info(key).astype(str) if model.has_rt_info(key) else None, path
    )
    # A two-stage model passes coordinates through its layers, which bfloat16 would round.
    two_stage = any(op.get_type_name() == "ROIAlign" for op in model.get_ops())
    compiled = core.compile_model(
        model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"} if two_stage else {}
    )

    def network(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        outputs = compiled.create_infer_request().infer(image[None], share_inputs=True)
        return outputs[0][0], outputs[1][0]

    return Predictor(network, card)
