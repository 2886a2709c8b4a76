# Rice pests: Cascade R-CNN with FPN, RoIAlign and Soft-NMS. See projects/rice.
_base_ = ["mmdet::_base_/models/cascade-rcnn_r50_fpn.py", "_base_/agri_two_stage.py"]

model = dict(
    _base_.two_stage,
    roi_head=dict(
        bbox_head=[dict(head, num_classes=5) for head in _base_.model.roi_head.bbox_head]
    ),
    train_cfg=dict(
        rpn=_base_.rpn_training,
        rcnn=[
            dict(stage, assigner=dict(stage.assigner, ignore_iof_thr=0.5))
            for stage in _base_.model.train_cfg.rcnn
        ],
    ),
    test_cfg=dict(
        rcnn=dict(
            _delete_=True, score_thr=0.01, nms=dict(type="soft_nms", iou_threshold=0.5, sigma=0.5)
        )
    ),
)
