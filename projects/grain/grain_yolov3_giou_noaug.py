# Ablation, step 3: clustered anchors and GIoU, no augmentation.
_base_ = "../../configs/grain_yolov3_giou.py"

model = dict(data_preprocessor=dict(augment=dict(_delete_=True, crop_size=416)))
