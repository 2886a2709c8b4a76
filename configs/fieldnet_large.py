# FieldNet, wider and deeper: for accuracy, at about the speed of YOLO26n.
_base_ = "fieldnet.py"

model = dict(
    init_cfg=None,  # the pretrained weights are of the narrower network
    backbone=dict(channels=(16, 48, 80, 128, 128), depths=(0, 1, 2, 2, 1)),
    neck=dict(in_channels=(80, 128, 128), out_channels=(80, 96, 128), depths=(2, 1, 0)),
    bbox_head=dict(in_channels=(80, 96, 128)),
)
