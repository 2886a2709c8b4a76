# Ablation: the SE neck alone.
_base_ = "../../configs/logs_yolov4tiny_se_dsc.py"

model = dict(neck=[_base_.model.neck[0], dict(_base_.model.neck[1], separable=False)])
