"""Writes the one-operator graph through which `core.nms` calls ONNX Runtime's NMS.

    python tools/nms_graph.py

It ships as a file because writing it needs `onnx`, which a field computer does not have.
"""

import onnx.parser

from agri_mmdet.core.nms import GRAPH

TEXT = """
<ir_version: 8, opset_import: ["" : 17]>
nms (float[1,N,4] boxes, float[1,1,N] scores, int64[1] most, float[1] iou) => (int64[K,3] kept) {
    kept = NonMaxSuppression(boxes, scores, most, iou)
}
"""

if __name__ == "__main__":
    onnx.save(onnx.parser.parse_model(TEXT), GRAPH)
