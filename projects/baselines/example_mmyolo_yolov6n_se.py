# One of our modules in a stock mmyolo config. Under mmyolo's scope, our types start with "mmdet.".
_base_ = "mmyolo::yolov6/yolov6_n_syncbn_fast_8xb32-300e_coco.py"

custom_imports = dict(imports=["agri_mmdet.plugin"])
model = dict(
    neck=[dict(type="mmdet.SqueezeExciteNeck", in_channels=[64, 128, 256]), _base_.model.neck]
)
# Stated again, because mmengine adds a `_scope_` to an inherited one and then chokes on it.
train_dataloader = dict(collate_fn=dict(_delete_=True, type="yolov5_collate"))
