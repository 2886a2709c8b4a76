# Ablation, step 1: one feature map at stride 16, with RoIPool and plain NMS.
# The last stage is dilated, not dropped, so that only the pyramid differs from step 2.
_base_ = "rice_cascade_fpn.py"

model = dict(
    backbone=dict(strides=(1, 2, 2, 1), dilations=(1, 1, 1, 2), out_indices=(3,)),
    neck=dict(in_channels=[2048], num_outs=1),
    rpn_head=dict(anchor_generator=dict(scales=[2, 4, 8, 16, 32], strides=[16])),
    roi_head=dict(bbox_roi_extractor=dict(featmap_strides=[16])),
)
