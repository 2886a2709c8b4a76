# The paper's first stage: pre-training on COCO. Fine-tune from it with --weights.
_base_ = "../../configs/silk_mfssd.py"

data_root = "data/coco"
fit = dict(default_root=data_root)
model = dict(bbox_head=dict(num_classes=80))
optim_wrapper = dict(optimizer=dict(lr=0.001))
train_cfg = dict(max_iters=180000, validations=10)
