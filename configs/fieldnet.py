# FieldNet: our own detector for small, crowded objects. One recipe for all data.
_base_ = "_base_/agri_runtime.py"

data_root = "data/field"
fit = dict(default_root=data_root, sample=("insects", 1), input_size=544, object_px=(22, 64))

model = dict(
    type="AgriSingleStage",
    init_cfg=dict(type="FieldNetPretrained"),  # see docs/pretraining.md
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
            # Mostly upright: traps and aerial views gain from turning, and hanging fruit loses.
            flip_vertical=0.2,
            transpose=0.2,
            brightness=0.3,
            contrast=0.2,
            saturation=0.5,
            tint=0.05,
        ),
    ),
    backbone=dict(type="FieldNetBackbone", channels=(16, 32, 64, 64, 96), depths=(0, 1, 1, 2, 1)),
    neck=dict(
        type="FieldNetNeck", in_channels=(64, 64, 96), out_channels=(64, 64, 96), depths=(1, 1, 0)
    ),
    bbox_head=dict(
        type="FieldNetHead",
        num_classes=1,
        in_channels=(64, 64, 96),
        loss_cls=dict(type="CrossEntropyLoss", use_sigmoid=True),
        loss_bbox=dict(type="GIoULoss", loss_weight=2.5),
        loss_dfl=dict(type="DistributionFocalLoss", loss_weight=0.5),
    ),
    test_cfg=dict(
        score_thr=0.01,
        nms=dict(type="nms", iou_threshold=0.5),
        vote_iou=0.65,
        tile_side=2048,
        second_class_weight=0.04,  # an object is counted once, but its other classes still earn AP
    ),
)

train_dataloader = dict(batch_size=32)
train_cfg = dict(max_iters=4000)
auto_scale_lr = dict(base_batch_size=32)
optim_wrapper = dict(
    optimizer=dict(type="KernelMuon", lr=0.006, weight_decay=0.15),
    constructor="KernelDecayConstructor",
)
param_scheduler = dict(curve="linear")
on_cpu = [
    ("train_dataloader.batch_size", 32, 8),
    ("model.data_preprocessor.augment.crop_size", 384, 256),
    ("train_cfg.max_iters", 4000, 12000),
]
# Ten photos or fewer show only some of the sizes, angles and colours that the next will have.
with_few_photos = [
    ("model.data_preprocessor.augment.zoom", (0.6, 1.5), (0.35, 2.0)),
    ("model.data_preprocessor.augment.rotate", None, 0.3),
    ("model.data_preprocessor.augment.flip_vertical", 0.2, 0.4),
    ("model.data_preprocessor.augment.transpose", 0.2, 0.4),
    ("model.data_preprocessor.augment.tint", 0.05, 0.15),
]
