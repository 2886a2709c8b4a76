"""mmcv's ops, whoever supplies them. With compiled mmcv, also our stand-ins against it."""

import importlib
import math

import mmcv.ops
import pytest
import torch
import torchvision

from agri_mmdet.plugin.compat import ops

COMPILED = hasattr(importlib.import_module("mmcv._ext"), "__file__")
DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
BOXES = torch.tensor([[0.0, 0, 10, 10], [2, 0, 12, 10], [50, 0, 60, 10]])
SCORES = torch.tensor([0.9, 0.8, 0.7])


@pytest.mark.parametrize("device", DEVICES)
def test_nms(device):
    assert mmcv.ops.nms(BOXES.to(device), SCORES.to(device), 0.5)[1].tolist() == [0, 2]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("method", "weight"), [("linear", 1 / 3), ("gaussian", math.exp(-8 / 9))])
def test_soft_nms(method, weight, device):
    found, kept = mmcv.ops.soft_nms(BOXES.to(device), SCORES.to(device), 0.5, method=method)
    assert kept.tolist() == [0, 2, 1]
    assert found[:, 4].tolist() == pytest.approx([0.9, 0.7, 0.8 * weight])


@pytest.mark.parametrize("device", DEVICES)
def test_roi_align_averages_a_ramp(device):
    ramp = torch.arange(8.0, device=device).expand(1, 1, 8, 8).clone().requires_grad_()
    pooled = mmcv.ops.RoIAlign(2)(ramp, ramp.new_tensor([[0, 2, 2, 6, 6]]))
    pooled.sum().backward()
    assert pooled.flatten().tolist() == [2.5, 4.5, 2.5, 4.5]
    assert torch.equal(ramp.grad[0, 0, 2:6, 2:6].cpu(), torch.full((4, 4), 0.25))


@pytest.mark.parametrize(("ratio", "aligned"), [(0, True), (2, False)])
def test_roi_align_has_torchvisions_gradient(ratio, aligned):
    torch.manual_seed(0)
    features = torch.randn(2, 3, 20, 31, requires_grad=True)
    corners = torch.rand(60, 2) * 160 - 30  # some RoIs lie partly or wholly outside
    boxes = torch.cat([corners, corners + torch.rand(60, 2) ** 3 * 120], 1)
    rois = torch.cat([torch.randint(2, (60, 1)), boxes], 1)
    ours = mmcv.ops.roi_align(features, rois, (7, 5), 0.25, ratio, "avg", aligned)
    theirs = torchvision.ops.roi_align(features, rois, (7, 5), 0.25, ratio, aligned)
    gradients = (torch.autograd.grad(each.square().sum(), features) for each in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


@pytest.mark.skipif(COMPILED, reason="compiled mmcv has no CPU kernel for it")
@pytest.mark.parametrize("device", DEVICES)
def test_roi_pool_cuts_bins_before_rounding(device):
    cells = torch.arange(64.0, device=device).view(1, 1, 8, 8).requires_grad_()
    # From 1.2 to 4.6 cells: bins of cells 1 to 2, and 2 to 4.
    pooled = mmcv.ops.RoIPool(2, 0.5)(cells, cells.new_tensor([[0, 2.4, 2.4, 8.2, 8.2]]))
    pooled.sum().backward()
    assert pooled.flatten().tolist() == [18, 20, 34, 36]
    assert cells.grad.flatten().nonzero().flatten().tolist() == [18, 20, 34, 36]


@pytest.mark.skipif(COMPILED, reason="compiled mmcv has no CPU kernel for it")
@pytest.mark.parametrize("device", DEVICES)
def test_focal_loss_equals_mmdets_python_one(device):
    from mmdet.models.losses.focal_loss import py_sigmoid_focal_loss

    logits = torch.randn(5, 3, device=device, requires_grad=True)
    labels = torch.tensor([0, 3, 2, 1, 3], device=device)
    ours = mmcv.ops.sigmoid_focal_loss(logits, labels, 2.0, 0.25, None, "sum")
    one_hot = torch.nn.functional.one_hot(labels)[:, :3]
    theirs = py_sigmoid_focal_loss(logits, one_hot, reduction="sum")
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, theirs)))


@pytest.mark.skipif(COMPILED, reason="every op is there")
def test_another_op_names_itself_and_the_remedy():
    with pytest.raises(NotImplementedError, match=r"box_iou_rotated.*mim install mmcv"):
        mmcv.ops.box_iou_rotated(torch.ones(1, 5), torch.ones(1, 5))


def _align(boxes, scores, **options):
    features = torch.randn(2, 3, 20, 24, requires_grad=True)
    rois = torch.cat([(scores[:, None] > 0.5).float(), boxes], dim=1)
    pooled = mmcv.ops.RoIAlign(7, 0.25, **options)(features, rois)
    return pooled, torch.autograd.grad(pooled.square().sum(), features)


CALLS = {
    "nms": lambda b, s: mmcv.ops.nms(b, s, 0.3),
    "nms with offset": lambda b, s: mmcv.ops.nms(b, s, 0.3, offset=1),
    "naive": lambda b, s: mmcv.ops.soft_nms(b, s, 0.3, method="naive"),
    "linear": lambda b, s: mmcv.ops.soft_nms(b, s, 0.3, min_score=0.1),
    "gaussian": lambda b, s: mmcv.ops.soft_nms(b, s, 0.3, method="gaussian"),
    "roi_align": _align,
    "legacy roi_align": lambda b, s: _align(b, s, sampling_ratio=2, aligned=False),
}


@pytest.mark.skipif(not COMPILED, reason="needs compiled mmcv: see `make test-compiled`")
@pytest.mark.parametrize("call", CALLS)
def test_stand_ins_agree_with_compiled_mmcv(call, monkeypatch):
    def answer():
        torch.manual_seed(0)
        corners = torch.rand(200, 2) * 70
        return CALLS[call](
            torch.cat([corners, corners + 2 + torch.rand(200, 2) * 40], 1), torch.rand(200)
        )

    compiled = answer()
    for module in ("mmcv.ops.nms", "mmcv.ops.roi_align"):
        monkeypatch.setattr(importlib.import_module(module), "ext_module", ops)
    torch.testing.assert_close(answer(), compiled, atol=1e-4, rtol=1e-4)
