# Baseline: Mask R-CNN. Each box, filled in, stands for its object's mask.
_base_ = "rice_faster_rcnn.py"

model = dict(
    data_preprocessor=dict(box_masks=True),
    roi_head=dict(
        mask_roi_extractor=dict(
            _base_.model.roi_head.bbox_roi_extractor,
            roi_layer=dict(type="RoIAlign", output_size=14),
        ),
        mask_head=dict(type="FCNMaskHead", num_classes=5),
    ),
    train_cfg=dict(rcnn=dict(mask_size=28)),
    test_cfg=dict(rcnn=dict(mask_thr_binary=0.5)),
)
