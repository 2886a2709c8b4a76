# Baseline: Faster R-CNN, at the log paper's input size.
_base_ = "../rice/rice_faster_rcnn.py"

data_root = "data/logs"
fit = dict(default_root=data_root, sample=("logs", 3), input_size=608)
