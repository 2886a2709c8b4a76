# mmyolo's YOLOv5-n.
_base_ = "../../configs/_base_/agri_baseline.py"

nano = dict(_scope_="mmyolo", deepen_factor=0.33, widen_factor=0.25)
widths = [256, 512, 1024]
model = dict(
    backbone=dict(nano, type="YOLOv5CSPDarknet"),
    neck=dict(nano, type="YOLOv5PAFPN", in_channels=widths, out_channels=widths, num_csp_blocks=3),
    bbox_head=dict(
        _scope_="mmyolo",
        type="YOLOv5Head",
        head_module=dict(
            type="YOLOv5HeadModule", num_classes=1, in_channels=widths, widen_factor=0.25
        ),
    ),
)
