# The rice paper's data and schedule, and what turns one of mmdet's R-CNN models into ours.
_base_ = "agri_runtime.py"

data_root = "data/rice"
fit = dict(default_root=data_root, sample=("insects", 3), input_size=800, object_px=(32, None))

two_stage = dict(
    type="AgriTwoStage",
    data_preprocessor=dict(
        type="BatchAugmentPreprocessor",
        augment=dict(
            crop_size=512,
            zoom=(0.6, 1.4),
            rotate=0.3,
            rotate_degrees=(-30, 30),
            transpose=0.5,
            flip_horizontal=0.5,
            flip_vertical=0.5,
        ),
    ),
    backbone=dict(init_cfg=dict(type="Pretrained", checkpoint="hf://timm/resnet50.tv_in1k")),
)
# Crops cut many objects, so anchors over the border must learn too.
rpn_training = dict(allowed_border=-1, assigner=dict(ignore_iof_thr=0.5))

train_cfg = dict(max_iters=32000)
optim_wrapper = dict(
    optimizer=dict(type="SGD", lr=0.001, momentum=0.9, weight_decay=0.0005),
    clip_grad=dict(max_norm=10),
)
param_scheduler = dict(curve="step", steps=(0.35, 0.7), warmup_iters=500)  # each 11,200 steps
on_cpu = [
    ("train_dataloader.batch_size", 16, 2),
    ("model.data_preprocessor.augment.crop_size", 512, 320),
    ("model.train_cfg.rcnn.sampler.num", 512, 96),
]
when_timed = [
    ("optim_wrapper.optimizer.lr", 0.001, 0.01),
    ("param_scheduler.curve", "step", "cosine"),
]
