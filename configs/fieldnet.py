# FieldNet: our own detector for small, crowded objects. One recipe for all data.
_base_ = "_base_/agri_runtime.py"

data_root = "data/field"
fit = dict(default_root=data_root, sample=("insects", 1), object_px=(20, 64))

model = dict(
    type="AgriSingleStage",
    # No mean or deviation: the first batch norm does that work for free.
    data_preprocessor=dict(
        type="BatchAugmentPreprocessor",
        pad_size_divisor=32,
        augment=dict(
            crop_size=384,
            mosaic=0.5,
            zoom=(0.6, 1.5),
            stretch=0.15,
            flip_horizontal=0.5,
            brightness=0.3,
            contrast=0.2,
            saturation=0.5,
            tint=0.05,
        ),
    ),
    backbone=dict(type="FieldNetBackbone", channels=(16, 32, 48, 96, 128), depths=(0, 0, 1, 2, 2)),
    neck=dict(
        type="FieldNetNeck", in_channels=(48, 96, 128), out_channels=(48, 64, 128), depths=(2, 1, 0)
    ),
    bbox_head=dict(type="FieldNetHead", num_classes=1, in_channels=(48, 64, 128)),
    test_cfg=dict(score_thr=0.01, nms=dict(type="nms", iou_threshold=0.5), vote_iou=0.65),
)

train_dataloader = dict(batch_size=16)
train_cfg = dict(max_iters=4000)
optim_wrapper = dict(
    optimizer=dict(type="KernelMuon", lr=0.006, weight_decay=0.05),
    constructor="KernelDecayConstructor",
)
param_scheduler = dict(curve="linear")
on_cpu = [
    ("train_dataloader.batch_size", 16, 8),
    ("model.data_preprocessor.augment.crop_size", 384, 256),
]
