# Baseline: plain YOLOv4-tiny.
_base_ = "../../configs/logs_yolov4tiny_se_dsc.py"

model = dict(neck=[dict(_base_.model.neck[1], separable=False)])
