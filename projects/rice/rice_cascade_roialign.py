# Ablation, step 3: FPN and RoIAlign, with plain NMS.
_base_ = "../../configs/rice_cascade_softnms.py"

model = dict(test_cfg=dict(rcnn=dict(nms=dict(_delete_=True, type="nms", iou_threshold=0.5))))
