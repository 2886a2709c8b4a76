"""The detector of the rice paper (Liu, Huang, Li and Tong) and the two-stage baselines.

It trains as mmdet's does. It predicts in operators that export, with as many proposals as needed.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
import torchvision
from mmdet.models.dense_heads import RPNHead
from mmdet.models.detectors import TwoStageDetector
from mmdet.models.roi_heads import BBoxHead, CascadeRoIHead, SingleRoIExtractor, StandardRoIHead
from mmdet.models.task_modules import AnchorGenerator, DeltaXYWHBBoxCoder
from mmdet.registry import MODELS
from torch import Tensor, nn

from agri_mmdet.plugin.models.dense_heads.grids import cell_centres
from agri_mmdet.plugin.models.detectors.photo_detector import (
    PhotoDetector,
    as_candidates,
    whole_image,
)
from agri_mmdet.plugin.models.test_cfg import RCNN_KEYS, cap, refuse_unknown_keys

_RPN_KEYS = {"nms", "nms_pre", "max_per_img", "min_bbox_size", "min_score", "pixels_per_proposal"}
FEWEST_PROPOSALS = 100  # these go on whatever `min_score` and `pixels_per_proposal` say
MAX_LOG_STRETCH = 4.135  # mmdet's own limit
LEAST_CLASS_SCORE = 1e-3  # for a class to get its own box


@MODELS.register_module()
class AgriTwoStage(PhotoDetector, TwoStageDetector):
    """mmdet's `TwoStageDetector`, predicting on whole photos of any size.

    Beside mmdet's keys, `test_cfg.rpn` takes `min_score`, the least objectness of a proposal, and
    `pixels_per_proposal`, which limits their number by the area of the tile.

    Args:
        working_scale: As in `PhotoDetector`.
        kwargs: Those of `TwoStageDetector`.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if self.gives_candidates:
            rpn, rcnn = self.test_cfg.rpn, self.test_cfg.rcnn
            refuse_unknown_keys("model.test_cfg.rpn", rpn, _RPN_KEYS)
            refuse_unknown_keys("model.test_cfg.rcnn", rcnn, RCNN_KEYS | {"mask_thr_binary"})

    @property
    def box_test_cfg(self) -> Mapping | None:
        return self.test_cfg.rcnn

    @property
    def stages(self) -> list[tuple[SingleRoIExtractor, BBoxHead]]:
        head = self.roi_head
        if isinstance(head, CascadeRoIHead):
            return list(zip(head.bbox_roi_extractor, head.bbox_head, strict=True))
        return [(head.bbox_roi_extractor, head.bbox_head)]

    @property
    def gives_candidates(self) -> bool:
        """Whether every part is one whose prediction this class repeats exactly."""
        rpn, nms = self.rpn_head, self.test_cfg.rpn.nms
        return (
            type(self.roi_head) in (CascadeRoIHead, StandardRoIHead)
            and not self.roi_head.with_shared_head
            and isinstance(rpn, RPNHead)
            and rpn.use_sigmoid_cls
            and type(rpn.prior_generator) is AnchorGenerator
            and _is_plain(rpn.bbox_coder)
            and {"type": "nms", **nms} == {"type": "nms", "iou_threshold": nms.get("iou_threshold")}
            and all(
                _is_plain(stage.bbox_coder) and stage.with_reg and not stage.custom_cls_channels
                for _, stage in self.stages
            )
        )

    @property
    def exportable(self) -> bool:
        return self.gives_candidates and all(_aligns(extractor) for extractor, _ in self.stages)

    def loss(self, batch_inputs: Tensor, batch_data_samples: list) -> dict:
        # Here the heads cost as much as the backbone.
        with self.training_precision(batch_inputs):
            return super().loss(batch_inputs, batch_data_samples)

    def candidates(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        features, classes = self.extract_feat(inputs), self.stages[-1][1].num_classes
        if not self.gives_candidates:
            samples = [whole_image(inputs)]
            proposals = self.rpn_head.predict(features, samples, rescale=False)
            return as_candidates(self.roi_head.predict(features, proposals, samples)[0], classes)
        # Through `ones_like`, so that a trace keeps the size variable.
        frame = torch.ones_like(inputs[0, 0])
        limits = torch.stack([frame[0].sum(), frame[:, 0].sum()]).float()
        boxes, logits = self._propose(features, limits), []
        for extractor, stage in self.stages:
            rois = boxes
            stage_logits, deltas = stage(_pool(extractor, features, rois))
            logits.append(stage_logits.float())
            deltas = deltas.float().reshape(-1, 1 if stage.reg_class_agnostic else classes, 4)
            likeliest = logits[-1][:, :-1].argmax(dim=1) * int(not stage.reg_class_agnostic)
            chosen = deltas.gather(1, likeliest[:, None, None].expand(-1, 1, 4))[:, 0]
            boxes = _decode(stage.bbox_coder, rois, chosen, limits)
        scores = torch.stack(logits).mean(dim=0).softmax(dim=1)[:, :-1]
        if not stage.reg_class_agnostic:  # each class has its own box, so is its own candidate
            likely = (scores > LEAST_CLASS_SCORE) | (scores == scores.amax(dim=1, keepdim=True))
            rows, labels = likely.nonzero().unbind(dim=1)
            boxes = _decode(stage.bbox_coder, rois[rows], deltas[rows, labels], limits)
            scores = scores[rows] * nn.functional.one_hot(labels, classes)
        return boxes[None], scores[None]

    def _propose(self, features: Sequence[Tensor], limits: Tensor) -> Tensor:
        generator, cfg = self.rpn_head.prior_generator, self.test_cfg.rpn
        most = limits[0] * limits[1] / cfg.get("pixels_per_proposal", 1e-9)
        min_score = cfg.get("min_score", -1)
        all_boxes, all_scores = [], []
        for logits, deltas, shapes, (stride, _) in zip(
            *self.rpn_head(features), generator.base_anchors, generator.strides, strict=True
        ):
            corners = (cell_centres(logits) - 0.5).repeat(1, 2) * stride
            anchors = (corners[:, None] + shapes.to(corners)).reshape(-1, 4)
            scores = logits.permute(0, 2, 3, 1).reshape(-1).float().sigmoid()
            best = _best(scores, min_score, 4 * most)[: cap(cfg, "nms_pre")]
            deltas = deltas.permute(0, 2, 3, 1).reshape(-1, 4)[best].float()
            boxes = _decode(self.rpn_head.bbox_coder, anchors[best], deltas, limits)
            large = (boxes[:, 2:] - boxes[:, :2]).amin(dim=1) > cfg.get("min_bbox_size", -1)
            boxes, scores = boxes[large], scores[best][large]
            kept = torchvision.ops.nms(boxes, scores, cfg.nms.iou_threshold)
            all_boxes.append(boxes[kept])
            all_scores.append(scores[kept])
        best = _best(torch.cat(all_scores), min_score, most)[: cap(cfg, "max_per_img")]
        return torch.cat(all_boxes)[best]


def _best(scores: Tensor, min_score: float, most: Tensor) -> Tensor:
    ranked, order = scores.sort(descending=True)
    rank = torch.ones_like(ranked).cumsum(dim=0)
    return order[((ranked > min_score) & (rank <= most)) | (rank <= FEWEST_PROPOSALS)]


def _is_plain(coder: Any) -> bool:
    return type(coder) is DeltaXYWHBBoxCoder and coder.clip_border and not coder.add_ctr_clamp


def _decode(coder: DeltaXYWHBBoxCoder, boxes: Tensor, deltas: Tensor, limits: Tensor) -> Tensor:
    """`coder.decode`, whose own form fixes sizes into a trace."""
    deltas = deltas * deltas.new_tensor(coder.stds) + deltas.new_tensor(coder.means)
    sizes = boxes[:, 2:] - boxes[:, :2]
    centres = boxes[:, :2] + sizes * (0.5 + deltas[:, :2])
    halves = sizes * deltas[:, 2:].clamp(-MAX_LOG_STRETCH, MAX_LOG_STRETCH).exp() / 2
    return torch.cat([centres - halves, centres + halves], 1).clamp(min=0).minimum(limits.repeat(2))


def _aligns(extractor: SingleRoIExtractor) -> bool:
    layer = extractor.roi_layers[0]
    is_average = type(layer).__name__ == "RoIAlign" and layer.pool_mode == "avg"
    return type(extractor) is SingleRoIExtractor and is_average


def _pool(extractor: SingleRoIExtractor, features: Sequence[Tensor], boxes: Tensor) -> Tensor:
    """`SingleRoIExtractor.forward`, without its branches on the data."""
    rois = nn.functional.pad(boxes, (1, 0))
    if not _aligns(extractor):
        return extractor(features[: extractor.num_inputs], rois)
    levels = extractor.map_roi_levels(rois, extractor.num_inputs)
    pooled, rows = [], []
    for level, layer in enumerate(extractor.roi_layers):
        rows.append((levels == level).nonzero()[:, 0])
        geometry = (layer.spatial_scale, *layer.output_size, layer.sampling_ratio, layer.aligned)
        pooled.append(
            torch.ops.torchvision.roi_align(features[level].float(), rois[rows[-1]], *geometry)
        )
    return torch.cat(pooled)[torch.cat(rows).argsort()]
