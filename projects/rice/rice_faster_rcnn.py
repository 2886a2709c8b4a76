# Baseline: Faster R-CNN.
_base_ = "../../configs/_base_/agri_rcnn.py"

model = dict(
    roi_head=dict(type="StandardRoIHead", bbox_head=dict(type="Shared2FCBBoxHead", num_classes=5)),
    train_cfg=dict(
        rcnn=dict(
            assigner=dict(_base_.roi_assigner, pos_iou_thr=0.5, neg_iou_thr=0.5),
            sampler=_base_.roi_sampler,
            pos_weight=-1,
        )
    ),
)
