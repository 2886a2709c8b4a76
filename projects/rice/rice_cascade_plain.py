# Ablation, step 1: one feature map at stride 16, with RoIPool and plain NMS.
_base_ = "rice_cascade_fpn.py"

model = dict(
    backbone=dict(num_stages=3, strides=(1, 2, 2), dilations=(1, 1, 1), out_indices=(2,)),
    neck=dict(_delete_=True, type="ChannelMapper", in_channels=[1024], out_channels=256),
    rpn_head=dict(anchor_generator=dict(scales=[2, 4, 8, 16, 32], strides=[16])),
    roi_head=dict(bbox_roi_extractor=dict(featmap_strides=[16])),
)
