# Ablation, step 2: clustered anchors, no augmentation.
_base_ = "../../configs/_base_/agri_yolov3.py"

data_root = "data/grain"
fit = dict(default_root=data_root, anchors=True)
model = dict(bbox_head=dict(negative_weight=0.5))
