# MF-SSD with three blocks more: it taps layers 4, 7, 14 and 16.
_base_ = "silk_mfssd.py"

model = dict(backbone=dict(blocks=(4, 3, 7, 2)))
