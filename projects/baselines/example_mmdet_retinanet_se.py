# One of our modules in a stock mmdet config: the SE neck, before RetinaNet's FPN.
_base_ = "mmdet::retinanet/retinanet_r18_fpn_1x_coco.py"

custom_imports = dict(imports=["agri_mmdet.plugin"])
model = dict(
    backbone=dict(init_cfg=dict(checkpoint="hf://timm/resnet18.a1_in1k")),
    neck=[dict(type="SqueezeExciteNeck", in_channels=[64, 128, 256, 512]), _base_.model.neck],
)
