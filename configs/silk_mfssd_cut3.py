# MF-SSD with three blocks fewer: it taps layers 2, 3, 8 and 10.
_base_ = "silk_mfssd.py"

model = dict(backbone=dict(blocks=(2, 1, 5, 2)))
