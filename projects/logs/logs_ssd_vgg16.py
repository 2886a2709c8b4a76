# Baseline: SSD on VGG-16.
_base_ = "../silk/silk_ssd_vgg16.py"

data_root = "data/logs"
fit = dict(default_root=data_root, sample=("logs", 2))
