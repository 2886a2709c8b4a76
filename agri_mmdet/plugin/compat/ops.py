"""Stand-ins for mmcv's compiled ops, with the signatures of `mmcv._ext`.

Upstream fault: mmcv has no wheels for current torch. `agri_mmdet.ops_finder` routes calls here.
"""

from collections.abc import Callable
from typing import Any

import torch
import torchvision
from torch import Tensor
from torch.nn import functional

from agri_mmdet.core.nms import soft_nms, soft_nms_decay

_OPS: dict[str, Callable[..., Any]] = {}


def find(name: str) -> Callable[..., Any]:
    if name not in _OPS:
        raise NotImplementedError(
            f"mmcv's op `{name}` needs compiled mmcv; agri_mmdet stands in only for NMS, Soft-NMS, "
            "average RoIAlign, RoIPool and sigmoid focal loss. Run `pip uninstall mmcv-lite` and "
            "`mim install mmcv`, or choose a model without this op."
        )
    return _OPS[name]


def _op(function: Callable[..., Any]) -> Callable[..., Any]:
    _OPS[function.__name__] = function
    return function


def _widened(boxes: Tensor, offset: int) -> Tensor:
    return torch.cat([boxes[:, :2], boxes[:, 2:] + offset], dim=1).float()


@_op
def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    return torchvision.ops.nms(_widened(boxes, offset), scores.float(), iou_threshold)


@_op
def softnms(
    boxes: Tensor,
    scores: Tensor,
    dets: Tensor,
    iou_threshold: float,
    sigma: float,
    min_score: float,
    method: int,
    offset: int,
) -> Tensor:
    decay = soft_nms_decay(("naive", "linear", "gaussian")[method], iou_threshold, sigma)
    wide = _widened(boxes.detach(), offset).numpy()
    kept, decayed = soft_nms(wide, scores.detach().float().numpy(), decay, min_score)
    indices = torch.from_numpy(kept)
    dets[: len(kept), :4] = boxes[indices]
    dets[: len(kept), 4] = torch.from_numpy(decayed)
    return indices


@_op
def roi_align_forward(
    features: Tensor,
    rois: Tensor,
    output: Tensor,
    argmax_y: Tensor,
    argmax_x: Tensor,
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> None:
    if pool_mode == 0:
        find("roi_align_forward (max)")
    geometry = (spatial_scale, aligned_height, aligned_width, sampling_ratio, aligned)
    output.copy_(torch.ops.torchvision.roi_align(features.float(), rois.float(), *geometry))


@_op
def roi_align_backward(
    grad_output: Tensor,
    rois: Tensor,
    argmax_y: Tensor,
    argmax_x: Tensor,
    grad_input: Tensor,
    aligned_height: int,
    aligned_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    pool_mode: int,
    aligned: bool,
) -> None:
    gradient, rois = grad_output.detach().float(), rois.float()
    if grad_input.is_cuda:
        geometry = (spatial_scale, aligned_height, aligned_width, *grad_input.shape)
        grad_input.copy_(
            torch.ops.torchvision._roi_align_backward(
                gradient, rois, *geometry, sampling_ratio, aligned
            )
        )
        return
    # torchvision's CPU kernel works out every weight again for each channel. The weights are a
    # product of a row's and a column's, so two matrix products a RoI are ten times as fast.
    batch, channels, height, width = grad_input.shape
    boxes, sampling = rois[:, 1:] * spatial_scale, (sampling_ratio, aligned)
    rows = _axis_weights(boxes[:, 1::2], height, aligned_height, *sampling)
    columns = _axis_weights(boxes[:, 0::2], width, aligned_width, *sampling)
    total = torch.zeros(batch, height, width, channels)
    for image, bins, (y, by_row), (x, by_column) in zip(
        rois[:, 0].long().tolist(), gradient.permute(0, 2, 3, 1), rows, columns, strict=True
    ):
        total[image, y, x] += torch.tensordot(by_row, by_column @ bins.contiguous(), dims=1)
    grad_input.copy_(total.permute(0, 3, 1, 2))


def _axis_weights(
    spans: Tensor, cells: int, bins: int, sampling_ratio: int, aligned: bool
) -> list[tuple[slice, Tensor]]:
    """For each RoI's (start, end) on one axis: the cells that it reads, and their weight in each
    bin, (cells read, bins). They are RoIAlign's own output for a map that is 1 in a single cell."""
    zero = spans.new_zeros(len(spans))
    rois = torch.stack([zero, zero, spans[:, 0], zero + 1, spans[:, 1]], dim=1)
    one_hot = torch.eye(cells)[None, :, :, None]
    weights = torch.ops.torchvision.roi_align(one_hot, rois, 1.0, bins, 1, sampling_ratio, aligned)
    is_read = weights.sum(dim=(2, 3)).bool().byte()
    starts, ends = is_read.argmax(dim=1).tolist(), (cells - is_read.flip(1).argmax(dim=1)).tolist()
    return [(cut, w[cut, :, 0]) for cut, w in zip(map(slice, starts, ends), weights, strict=True)]


@_op
def roi_pool_forward(
    features: Tensor,
    rois: Tensor,
    output: Tensor,
    argmax: Tensor,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
) -> None:
    # torchvision rounds a RoI before it cuts the bins, and mmcv after. So each of mmcv's bins
    # goes to torchvision as a RoI of its own, in whole cells.
    rois = rois.float()
    starts, ends = rois[:, 1:3] * spatial_scale, (rois[:, 3:] + 1) * spatial_scale
    edges = []
    for axis, bins in enumerate((pooled_width, pooled_height)):
        start, size = starts[:, axis, None], (ends - starts)[:, axis, None]
        cuts = torch.arange(bins + 1, device=rois.device) * (size / bins) + start
        edges.append((cuts[:, :-1].floor(), cuts[:, 1:].ceil() - 1))
    (left, right), (top, bottom) = edges
    columns = (rois[:, :1, None], left[:, None], top[..., None], right[:, None], bottom[..., None])
    cells = torch.stack(torch.broadcast_tensors(*columns), dim=-1).reshape(-1, 5)
    pooled, where = torch.ops.torchvision.roi_pool(features.float(), cells, 1.0, 1, 1)
    shape = (len(rois), pooled_height, pooled_width, features.shape[1])
    has_area = (ends > starts).all(dim=1)[:, None, None, None]
    output.copy_(pooled.reshape(shape).permute(0, 3, 1, 2) * has_area)
    argmax.copy_(where.reshape(shape).permute(0, 3, 1, 2).masked_fill(~has_area, -1))


@_op
def roi_pool_backward(
    grad_output: Tensor,
    rois: Tensor,
    argmax: Tensor,
    grad_input: Tensor,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
) -> None:
    geometry = (spatial_scale, pooled_height, pooled_width, *grad_input.shape)
    grad_input.copy_(
        torch.ops.torchvision._roi_pool_backward(
            grad_output.float(), rois.float(), argmax, *geometry
        )
    )


def _focal(logits: Tensor, target: Tensor, weight: Tensor, gamma: float, alpha: float) -> Tensor:
    classes = logits.shape[1]
    wanted = functional.one_hot(target, classes + 1)[:, :classes].float()
    loss = torchvision.ops.sigmoid_focal_loss(logits.float(), wanted, alpha, gamma)
    return loss * weight[target, None] if weight.numel() else loss


@_op
def sigmoid_focal_loss_forward(
    logits: Tensor, target: Tensor, weight: Tensor, output: Tensor, gamma: float, alpha: float
) -> None:
    output.copy_(_focal(logits, target, weight, gamma, alpha))


@_op
def sigmoid_focal_loss_backward(
    logits: Tensor, target: Tensor, weight: Tensor, grad_input: Tensor, gamma: float, alpha: float
) -> None:
    with torch.enable_grad():
        logits = logits.detach().requires_grad_()
        loss = _focal(logits, target, weight, gamma, alpha).sum()
    grad_input.copy_(torch.autograd.grad(loss, logits)[0])
