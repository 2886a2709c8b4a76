# Baseline: SSD on VGG-16. The last two extra layers are padded, so that any photo size fits.
_base_ = "../../configs/silk_mfssd.py"

model = dict(
    backbone=dict(
        _delete_=True,
        type="SSDVGG",
        depth=16,
        out_indices=(3, 4),
        out_feature_indices=(22, 34),
        init_cfg=dict(type="Kaiming", layer="Conv2d"),
    ),
    neck=dict(
        _delete_=True,
        type="SSDNeck",
        in_channels=(512, 1024),
        out_channels=(512, 1024, 512, 256, 256, 256),
        level_strides=(2, 2, 2, 2),
        level_paddings=(1, 1, 1, 1),
    ),
    bbox_head=dict(
        in_channels=(512, 1024, 512, 256, 256, 256),
        strides=(8, 16, 32, 64, 128, 256),
        negatives_per_positive=3,
    ),
)
optim_wrapper = dict(optimizer=dict(lr=0.0002))  # VGG has no batch norm
