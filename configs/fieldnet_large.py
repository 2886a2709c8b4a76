# FieldNet, wider and deeper: for accuracy, at about the speed of YOLO26n.
_base_ = "fieldnet.py"

model = dict(
    backbone=dict(channels=(16, 32, 80, 128, 192), depths=(0, 1, 2, 3, 2)),
    neck=dict(in_channels=(80, 128, 192), out_channels=(80, 96, 192), depths=(2, 2, 0)),
    bbox_head=dict(in_channels=(80, 96, 192)),
)
