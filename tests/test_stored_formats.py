"""What users stored under every released format still opens. Never regenerate these files."""

import importlib.util
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from mmengine.config import Config

import agri_mmdet
from agri_mmdet.core.boxes import iou
from agri_mmdet.core.images import read_image
from agri_mmdet.core.suppression import Suppression
from agri_mmdet.plugin import AgriRunner
from agri_mmdet.plugin.models.test_cfg import read_test_cfg
from agri_mmdet.runtime.backends.exported import ExportedModel

FORMATS = sorted(Path(__file__).parent.glob("stored/format*"))


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("file", ["model.pth", "model.onnx"])
def test_a_stored_model_finds_the_same_objects(folder, file):
    expected = json.loads((folder / "expected.json").read_text())
    found = agri_mmdet.load(folder / file, "cpu")(folder / "synthetic.jpg")
    assert found.counts() == expected["counts"]
    np.testing.assert_allclose(found.boxes, expected["boxes"], atol=0.5)


@pytest.mark.parametrize(
    ("file", "device"), [("model.pth", "cpu"), ("model.onnx", "onnxruntime"), ("model.onnx", "cpu")]
)
def test_a_stored_classifier_calibration_and_8_bit_copy_still_serve(file, device):
    folder, photo = FORMATS[1].with_name("species2"), read_image(FORMATS[1] / "synthetic.jpg")
    expected = json.loads((folder / "expected.json").read_text())
    detect = agri_mmdet.load(folder / file, device)
    assert detect.classifier and ExportedModel.read(folder / "model.onnx").int8
    found = detect(photo)
    assert found.counts() == detect(photo // 3).counts() == expected["counts"]
    assert iou(found.boxes[:, None], np.array(expected["boxes"])).max(axis=1).min() > 0.9
    assert detect(cv2.blur(photo, (31, 31))).flags == ("too blurred",)


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_stored_config_goes_on_from_a_stored_checkpoint(folder, insects, tmp_path):
    cfg = Config.fromfile(folder / "config.py")
    # From format 2 on, a run goes on only with the very photos that it began with.
    data, last = (insects, "model.pth") if folder == FORMATS[0] else (folder / "data", "last.pth")
    for split in ("train", "val", "test"):
        cfg[f"{split}_dataloader"].dataset.data_root = str(data)
    cfg.update(work_dir=str(tmp_path), load_from=str(folder / last), resume=True)
    cfg.train_cfg.max_iters += 1
    runner = AgriRunner.from_cfg(cfg)
    runner.train()
    assert runner.iter == cfg.train_cfg.max_iters
    assert runner.message_hub.get_scalar("val/agri/ap50").current() > 0.5


@pytest.mark.parametrize(("name", "classes"), [("traps", ("Insects",)), ("pears", ("pear",))])
def test_a_bundled_model_runs_without_torch(name, classes, run):
    script = (
        "import sys; sys.modules['torch'] = None; import agri_mmdet, numpy;"
        f"print(agri_mmdet.load({name!r})(numpy.full((700, 500, 3), 200, 'uint8')).counts())"
    )
    assert run("-c", script).strip() == str(dict.fromkeys(classes, 0))


def test_openvino_finds_the_same_objects():
    if not importlib.util.find_spec("openvino"):
        pytest.skip("OpenVINO is not installed")
    expected = json.loads((FORMATS[0] / "expected.json").read_text())
    detect = agri_mmdet.load(FORMATS[0] / "model.onnx", "openvino")
    for _ in range(4):  # past the point where it compiles for this size
        found = detect(FORMATS[0] / "synthetic.jpg")
        assert found.counts() == expected["counts"]
        assert iou(found.boxes[:, None], np.array(expected["boxes"])).max(axis=1).min() > 0.9


def test_a_format_1_config_keeps_its_losses_and_its_soft_nms(tmp_path):
    (tmp_path / "old.py").write_text(
        "agri_mmdet_format = 1\n"
        "model = dict(type='AgriSingleStage',\n"
        "  test_cfg=dict(nms=dict(type='soft_nms', sigma=0.4)),\n"
        "  bbox_head=dict(type='MultiScaleYOLOHead', box_loss='ciou', box_weight=3))"
    )
    model = Config.fromfile(tmp_path / "old.py").model
    assert model.bbox_head.loss_bbox == dict(type="StableCIoULoss", loss_weight=3)
    assert read_test_cfg(model.test_cfg)[0] == Suppression(
        0.5, "gaussian", 0.4, soft_nms_min_iou=0.5, min_score=1e-3, second_class_weight=0.04
    )
    (tmp_path / "new.py").write_text("agri_mmdet_format = 99")
    with pytest.raises(agri_mmdet.UserError, match="Upgrade"):
        Config.fromfile(tmp_path / "new.py")


def test_keys_that_format_1_ignored_do_not_change_a_stored_models_count(tmp_path):
    checkpoint = torch.load(FORMATS[0] / "model.pth", weights_only=True)
    model = json.loads(checkpoint["meta"]["agri_mmdet_model"])
    model["test_cfg"] |= dict(nms_pre=1, max_per_img=1, conf_thr=0.9)
    checkpoint["meta"]["agri_mmdet_model"] = json.dumps(model)
    torch.save(checkpoint, tmp_path / "model.pth")
    found = agri_mmdet.load(tmp_path / "model.pth", "cpu")(FORMATS[0] / "synthetic.jpg")
    assert found.counts() == json.loads((FORMATS[0] / "expected.json").read_text())["counts"]
