# Aircraft: four-scale YOLOv3 on a rebalanced Darknet. See projects/aircraft.
_base_ = "_base_/agri_yolov3.py"

data_root = "data/aircraft"
fit = dict(default_root=data_root, anchors=True)

model = dict(
    data_preprocessor=dict(
        augment=dict(
            brightness=0.3,
            saturation=0.5,
            flip_horizontal=0.5,
            flip_vertical=0.5,
            transpose=0.5,
            zoom=(0.7, 1.4),
        )
    ),
    backbone=dict(blocks=(2, 3, 4, 6, 4), out_indices=(2, 3, 4, 5)),
    neck=dict(num_scales=4, in_channels=[1024, 512, 256, 128], out_channels=[512, 256, 128, 64]),
    bbox_head=dict(
        in_channels=(512, 256, 128, 64),
        hidden_channels=(1024, 512, 256, 128),
        strides=(32, 16, 8, 4),
        anchors=[
            [(36, 87), (47, 89), (57, 113)],
            [(34, 56), (33, 72), (41, 70)],
            [(28, 43), (26, 54), (27, 66)],
            [(14, 29), (20, 34), (21, 47)],
        ],
    ),
)
