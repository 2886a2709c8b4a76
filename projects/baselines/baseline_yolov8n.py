# mmyolo's YOLOv8-n.
_base_ = "../../configs/_base_/agri_baseline.py"

nano = dict(_scope_="mmyolo", deepen_factor=0.33, widen_factor=0.25)
widths = [256, 512, 1024]
model = dict(
    backbone=dict(nano, type="YOLOv8CSPDarknet"),
    neck=dict(nano, type="YOLOv8PAFPN", in_channels=widths, out_channels=widths),
    bbox_head=dict(
        _scope_="mmyolo",
        type="YOLOv8Head",
        head_module=dict(
            type="YOLOv8HeadModule", num_classes=1, in_channels=widths, widen_factor=0.25
        ),
    ),
    train_cfg=dict(
        assigner=dict(
            type="BatchTaskAlignedAssigner", num_classes=1, use_ciou=True, topk=10, alpha=0.5
        )
    ),
)
