# Ablation: four scales on the unchanged Darknet-53.
_base_ = "../../configs/aircraft_yolov3_4scale.py"

model = dict(backbone=dict(blocks=(1, 2, 8, 8, 4)))
