# Ablation, step 1: COCO's anchors, YOLOv3's own box loss, no augmentation.
_base_ = "../../configs/_base_/agri_yolov3.py"

data_root = "data/grain"
fit = dict(default_root=data_root)
model = dict(bbox_head=dict(negative_weight=0.5))
