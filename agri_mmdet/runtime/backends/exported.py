"""What an exported file holds: a float32 detector, and in its metadata the card and other graphs.

So any program that reads ONNX sees a plain detector. The crop classifier is a graph of its own
because suppression runs between the two.
"""

import base64
from dataclasses import dataclass
from pathlib import Path

from agri_mmdet.core.errors import UserError
from agri_mmdet.runtime.backends.onnx_runtime import read_metadata
from agri_mmdet.runtime.card import CARD_KEY, ModelCard

CLASSIFIER_KEY, INT8_KEY = "agri_mmdet_classifier", "agri_mmdet_int8"  # whole models, in Base64
INT8_SHIFT_KEY = "agri_mmdet_int8_shift"
SOURCE_KEY = "agri_mmdet_checkpoint"  # a checksum of the checkpoint that it was exported from


@dataclass(frozen=True)
class ExportedModel:
    path: Path
    card: ModelCard
    detector: bytes
    classifier: bytes | None = None
    source: str | None = None
    int8: bytes | None = None  # the detector in 8 bits, if that passed the accuracy check
    int8_shift: float = 0.0  # by how much its scores are higher, in log-odds

    @classmethod
    def read(cls, path: Path) -> "ExportedModel":
        detector = path.read_bytes()
        metadata = read_metadata(detector, path)
        card = ModelCard.from_json(metadata.get(CARD_KEY), path)
        int8 = _embedded(metadata[INT8_KEY], "8-bit copy", path) if INT8_KEY in metadata else None
        classifier = None
        if card.has_classifier:
            classifier = _embedded(metadata.get(CLASSIFIER_KEY, ""), "crop classifier", path)
        shift = float(metadata.get(INT8_SHIFT_KEY, 0))
        return cls(path, card, detector, classifier, metadata.get(SOURCE_KEY), int8, shift)

    def in_8_bits(self) -> "ExportedModel":
        """With the 8-bit copy as its only detector, if it has one."""
        if not self.int8:
            return self
        card = self.card.shifted(self.int8_shift)
        return ExportedModel(self.path, card, self.int8, self.classifier, self.source)

    def to_bytes(self) -> bytes:
        import onnx  # late: only writing needs it

        graphs = {INT8_KEY: self.int8, CLASSIFIER_KEY: self.classifier}
        metadata = {key: base64.b64encode(graph).decode() for key, graph in graphs.items() if graph}
        if self.int8:
            metadata[INT8_SHIFT_KEY] = str(self.int8_shift)
        if self.source:
            metadata[SOURCE_KEY] = self.source
        model = onnx.load_from_string(self.detector)
        onnx.helper.set_model_props(model, {CARD_KEY: self.card.to_json(), **metadata})
        return model.SerializeToString()


def _embedded(text: str, name: str, path: Path) -> bytes:
    try:
        if model := base64.b64decode(text, validate=True):
            return model
    except ValueError:
        pass
    raise UserError(f"{path}: its {name} is missing or damaged. Export it again.")
