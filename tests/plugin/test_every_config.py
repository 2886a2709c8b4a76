from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.dataset import pseudo_collate

import agri_mmdet
from agri_mmdet.catalogue import shipped_configs
from agri_mmdet.core.images import read_image
from agri_mmdet.plugin.config.loading import open_config
from agri_mmdet.plugin.deploy.activation_maps import ActivationMapper
from agri_mmdet.plugin.deploy.checkpoint import read_checkpoint
from agri_mmdet.plugin.deploy.export import export_onnx

ROOT = Path(__file__).parents[2]
OURS = [name for name in shipped_configs() if not name.startswith("example_")]
EXAMPLES = [name for name in shipped_configs() if name.startswith("example_")]
MAIN = [file.stem for file in sorted(ROOT.glob("configs/*.py"))]
TOLERANCE = 5e-4
FEW_ROIS = ["fit.object_px=(12,12)"]


def without_objects(sample):
    empty = sample["data_samples"].clone()
    empty.gt_instances = empty.gt_instances[:0]
    return {**sample, "data_samples": empty}


def keeping_every_score(name):
    """An untrained model scores everything low."""
    stage = ".rcnn" if "roi_head" in open_config(name).model else ""
    return f"model.test_cfg{stage}.score_thr=0.0"


@torch.no_grad()
def spread_scores(model, image):
    """Untrained scores are all alike. Bring each layer's output to a deviation of 1."""

    def rescale(layer, inputs, output):
        by_channel = output.transpose(0, 1).flatten(1)
        if by_channel.shape[1] > 1:
            layer.weight /= by_channel.std(dim=1).mean()
        return layer.forward(*inputs)

    layers = [m for m in model.modules() if isinstance(m, torch.nn.Conv2d | torch.nn.Linear)]
    hooks = [layer.register_forward_hook(rescale) for layer in layers]
    model.eval().network(torch.from_numpy(image)[None])
    for hook in hooks:
        hook.remove()


@pytest.mark.parametrize("name", OURS)
def test_it_trains_and_predicts(name, make_runner):
    runner = make_runner(name, *FEW_ROIS, keeping_every_score(name))
    model, dataset = runner.model, runner.train_dataloader.dataset
    model.init_weights()  # as `train` does: until then mmdet's L2Norm holds stray memory
    optimizer = runner.build_optim_wrapper(runner.optim_wrapper)
    first_kernel = next(weights for weights in model.parameters() if weights.requires_grad)
    before = first_kernel.clone()
    for batch in ([dataset[0], dataset[1]], [without_objects(dataset[0])] * 2):
        losses = model.train_step(pseudo_collate(batch), optimizer)
        assert 0 < losses["loss"] < float("inf")
    assert all(weights.isfinite().all() for weights in model.parameters())
    assert not torch.equal(before, first_kernel)

    (result,) = model.eval().test_step(next(iter(runner.val_dataloader)))
    found = result.pred_instances
    assert len(found.scores) > 0 and found.scores.isfinite().all()
    assert found.bboxes.shape == (len(found.scores), 4)
    assert ((found.bboxes >= 0) & (found.bboxes <= torch.tensor([320, 256] * 2))).all()
    assert ((found.labels >= 0) & (found.labels < 3)).all()


@pytest.mark.parametrize("name", EXAMPLES)
def test_our_modules_work_in_stock_configs(name, make_runner):
    runner = make_runner(
        name, "train_dataloader.num_workers=0", "train_dataloader.persistent_workers=False"
    )
    runner.message_hub.update_info("epoch", 0)
    runner.model.init_weights()
    losses = runner.model.train_step(
        next(iter(runner.train_dataloader)), runner.build_optim_wrapper(runner.optim_wrapper)
    )
    assert type(runner.model.neck[0]).__name__ == "SqueezeExciteNeck"
    assert losses["loss"].isfinite()


@pytest.mark.parametrize(
    "name",
    [name for name in MAIN if not name.endswith(("cut3", "add3", "large"))] + ["rice_faster_rcnn"],
)
def test_its_export_finds_what_its_checkpoint_does(name, make_runner, insects, tmp_path):
    settings = [
        "train_cfg.max_iters=2",
        "train_cfg.validations=1",
        "val_dataloader.dataset.indices=1",
        "model.init_cfg=None",
        "default_hooks.export=None",  # it is made below, once the scores differ
    ]
    runner = make_runner(name, *settings, *FEW_ROIS)
    runner.train()
    image = read_image(min(insects.glob("*.jpg")))[:96, :160].copy()
    spread_scores(runner.model, image)
    checkpoint = read_checkpoint(tmp_path / "run/best.pth")
    torch.save(checkpoint | {"state_dict": runner.model.state_dict()}, tmp_path / "model.pth")
    export_onnx(tmp_path / "model.pth", tmp_path / "model.onnx")
    original, exported = (
        agri_mmdet.load(tmp_path / f"model.{kind}", "cpu") for kind in ("pth", "onnx")
    )
    assert exported.card == original.card
    (boxes, scores), (other_boxes, other_scores) = original.network(image), exported.network(image)
    rows = np.argsort(-scores.max(axis=1))[:50]
    twins = np.abs(boxes[rows, None] - other_boxes).max(axis=2).argmin(axis=1)
    mapper = ActivationMapper(runner.model, None, "layercam", [0, 1, 2], scores.max() / 2)
    assert mapper(image, 1.0).max() == 1
    assert len(rows) == 50 and np.ptp(scores[rows].max(axis=1)) > 20 * TOLERANCE
    np.testing.assert_allclose(other_scores[twins], scores[rows], atol=TOLERANCE)
    np.testing.assert_allclose(other_boxes[twins], boxes[rows], atol=0.1)
    for file in tmp_path.rglob("*.pth"):
        file.unlink()  # half a gigabyte each for the larger models


def test_names_are_unique_as_mim_needs():
    configs = [*ROOT.glob("configs/**/*.py"), *ROOT.glob("projects/**/*.py")]
    sources = {file.name for file in (ROOT / "agri_mmdet").rglob("*.py")}
    assert len({file.name for file in configs} - sources) == len(configs)
