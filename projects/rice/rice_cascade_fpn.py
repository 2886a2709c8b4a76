# Ablation, step 2: FPN, with RoIPool and plain NMS.
_base_ = "../../configs/rice_cascade_softnms.py"

model = dict(
    roi_head=dict(
        bbox_roi_extractor=dict(roi_layer=dict(_delete_=True, type="RoIPool", output_size=7))
    ),
    test_cfg=dict(rcnn=dict(nms=dict(_delete_=True, type="nms", iou_threshold=0.5))),
)
