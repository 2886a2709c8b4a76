"""FieldNet's head: anchor-free, with a score a class and four distances at each cell.

Assignment is task-aligned (Feng et al., TOOD, 2021), but each object looks only at the cells about
its centre, so the cost is linear in the objects.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from mmdet.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional

from agri_mmdet.plugin.heads.box_losses import iou_loss, paired_iou
from agri_mmdet.plugin.heads.candidate_head import CandidateHead
from agri_mmdet.plugin.heads.grids import Grids, cell_centres, winners
from agri_mmdet.plugin.heads.targets import Targets

REACH = 2  # an object looks at 5x5 cells a level
PRIOR = 0.01  # the score of every cell before training


@MODELS.register_module()
class FieldNetHead(CandidateHead):
    def __init__(
        self,
        num_classes: int,
        in_channels: Sequence[int] = (48, 64, 128),
        strides: Sequence[int] = (8, 16, 32),
        cells_per_object: int = 10,
        box_weight: float = 2.5,
        bins: int = 1,
        iou_power: float = 6,
        focal: float = 0,
        coarse_from: float = 3,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_classes, **kwargs)
        self.strides = tuple(strides)
        self.cells_per_object = cells_per_object
        self.box_weight = box_weight
        self.bins, self.iou_power, self.focal, self.coarse_from = (
            bins,
            iou_power,
            focal,
            coarse_from,
        )
        self.outputs = nn.ModuleList(nn.Conv2d(c, 4 * bins + num_classes, 1) for c in in_channels)
        for output in self.outputs:
            nn.init.normal_(output.weight, std=0.01)
            nn.init.zeros_(output.bias)
            nn.init.constant_(output.bias[4 * bins :], math.log(PRIOR / (1 - PRIOR)))
            if bins > 1:
                output.bias.data[: 4 * bins] = -0.5 * torch.arange(bins).repeat(4)

    def forward(self, features: Sequence[Tensor]) -> tuple[list[Tensor]]:
        return ([output(x) for output, x in zip(self.outputs, features, strict=True)],)

    def decode(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """Boxes (B, cells, 4) and class logits (B, cells, classes)."""
        boxes, logits = [], []
        for level, stride in zip(maps, self.strides, strict=True):
            raw, centres = level.flatten(2).transpose(1, 2), cell_centres(level)
            if self.bins > 1:
                distances = (
                    raw[..., : 4 * self.bins].reshape(raw.shape[0], -1, 4, self.bins).softmax(-1)
                    @ torch.arange(self.bins, device=raw.device).float()
                )
            else:
                distances = 2 * raw[..., :4].clamp(max=5).exp()
            corners = [centres - distances[..., :2], centres + distances[..., 2:]]
            boxes.append(torch.cat(corners, dim=-1) * stride)
            logits.append(raw[..., 4 * self.bins :])
        return torch.cat(boxes, dim=1), torch.cat(logits, dim=1)

    def candidates(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        boxes, logits = self.decode(maps)
        return boxes, logits.sigmoid()

    @torch.no_grad()
    def assign(
        self, grids: Grids, boxes: Tensor, logits: Tensor, targets: Targets
    ) -> tuple[Tensor, Tensor]:
        """Each object's cells (G, cells_per_object), and the score that each should give."""
        cells, centres, on_map = grids.around(targets, REACH)
        wanted = targets.boxes[:, None, None]
        usable = on_map & ((centres > wanted[..., :2]) & (centres < wanted[..., 2:])).all(dim=-1)
        # Coarse levels are for objects that span several of their cells.
        spans = targets.sizes.amax(dim=1, keepdim=True) >= self.coarse_from * grids.strides[1:]
        usable[:, 1:] &= spans[..., None]
        # An object smaller than a cell may hold no cell's centre.
        usable[:, 0, usable.shape[2] // 2] = True
        cells, usable = cells.flatten(1), usable.flatten(1)

        iou = paired_iou(boxes[cells], targets.boxes[:, None]).clamp(min=1e-3) * usable
        fit = logits[cells, targets.labels[:, None]].sigmoid().sqrt() * iou**self.iou_power
        fit, best = fit.topk(self.cells_per_object, dim=1)
        cells, iou = cells.gather(1, best), iou.gather(1, best)
        won = winners(cells, iou, len(boxes))
        fit, iou = fit * won, iou * won
        return cells, fit / fit.amax(1, keepdim=True).clamp(min=1e-30) * iou.amax(1, keepdim=True)

    def losses(self, maps: Sequence[Tensor], targets: Targets, ignored: Targets) -> dict:
        grids = Grids(maps, self.strides)
        boxes, logits = (part.flatten(0, 1) for part in self.decode(maps))
        cells, quality = self.assign(grids, boxes, logits, targets)
        total = quality.sum().clamp(min=1)

        wanted = torch.zeros_like(logits)
        slots = cells * self.num_classes + targets.labels[:, None]
        wanted.view(-1).scatter_reduce_(0, slots.flatten(), quality.flatten(), "amax")
        counted = ~grids.covered_by(ignored).view(-1, 1) | (wanted > 0)
        score_loss = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        if self.focal:
            score_loss = score_loss * (logits.sigmoid() - wanted).abs() ** self.focal
        chosen = boxes.index_select(0, cells.flatten()).view(*cells.shape, 4)
        box_loss = iou_loss(chosen, targets.boxes[:, None], "giou")
        extra = {}
        if self.bins > 1:
            raw = torch.cat(
                [m.flatten(2).transpose(1, 2)[..., : 4 * self.bins] for m in maps], 1
            ).flatten(0, 1)
            geo = torch.cat(
                [
                    functional.pad(cell_centres(m), (0, 1), value=1.0) * s
                    for m, s in zip(maps, self.strides)
                ]
            )[cells % grids.cells]
            tb = targets.boxes[:, None]
            d = (
                torch.cat([geo[..., :2] - tb[..., :2], tb[..., 2:] - geo[..., :2]], -1)
                / geo[..., 2:]
            ).clamp(0, self.bins - 1)
            w = (1 - (d[..., None] - torch.arange(self.bins, device=d.device)).abs()).clamp(min=0)
            lp = (
                raw.index_select(0, cells.flatten())
                .view(*cells.shape, 4, self.bins)
                .log_softmax(-1)
            )
            extra["loss_dfl"] = (
                self.box_weight * 0.2 * (-(w * lp).sum(-1).mean(-1) * quality).sum() / total
            )
        return {
            "loss_cls": (score_loss * counted).sum() / total,
            "loss_bbox": self.box_weight * (box_loss * quality).sum() / total,
            **extra,
        }
