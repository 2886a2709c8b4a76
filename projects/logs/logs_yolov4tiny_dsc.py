# Ablation: the separable decoder alone.
_base_ = "../../configs/logs_yolov4tiny_se_dsc.py"

model = dict(neck=[_base_.model.neck[1]])
