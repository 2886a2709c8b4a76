import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.config import Config

import agri_mmdet
from agri_mmdet.catalogue import ROOT
from agri_mmdet.core.errors import UserError
from agri_mmdet.core.images import read_image, write_image
from agri_mmdet.core.resizing import resize
from agri_mmdet.data.formats import voc
from agri_mmdet.data.generate.synthetic import write_sample
from agri_mmdet.data.reading import read_dataset
from agri_mmdet.plugin import AgriDataset, AgriMetric, AgriRunner
from agri_mmdet.plugin.config.text import PlainConfig
from agri_mmdet.plugin.deploy.checkpoint import read_checkpoint
from agri_mmdet.plugin.engine.launch import open_resolved, resume_from, train_in_folder
from agri_mmdet.plugin.engine.optimizers.muon import orthogonalise
from agri_mmdet.runtime.predictor import Predictor

TRAIN = Path(agri_mmdet.__file__).parent / ".mim/tools/train.py"
SMALL = ["model.data_preprocessor.augment.crop_size=96", "train_cfg.validations=1"]
TRAINING_PHOTO = dict(img_path="p.jpg", ori_shape=(500, 500))


def test_fieldnet_learns_to_count(trained):
    figures = read_checkpoint(trained / "best.pth")["message_hub"]["runtime_info"]["best"]
    assert figures["agri/ap50"] > 0.9
    assert agri_mmdet.load(trained).score_thr == figures["agri/score_thr"]


def test_mim_test_the_checkpoint_and_its_export_agree(trained, insects, cli, score, tmp_path):
    crowded = write_sample(tmp_path / "crowded", "insects", photos=2, size=(1500, 700), seed=5)
    cli("export", trained, "--out", tmp_path / "model.onnx")
    expected = score("fieldnet", trained / "best.pth", crowded).test()
    assert expected["agri/ap50"] > 0.8
    for model in ([trained / "best.pth"], [tmp_path / "model.onnx", "--device", "onnxruntime"]):
        cli("test", *model, crowded, "--json", tmp_path / "figures.json", "--overwrite")
        figures = json.loads((tmp_path / "figures.json").read_text())
        for name in ("ap", "count_error", "score_thr"):
            assert figures[name] == pytest.approx(expected[f"agri/{name}"], abs=0.002)
    by_default = agri_mmdet.test(trained, crowded).figures  # in 8 bits
    for name in ("ap", "count_error"):
        assert by_default[name] == pytest.approx(expected[f"agri/{name}"], abs=0.02)


def test_perfect_predictions_of_500_objects_score_one():
    corners = torch.cartesian_prod(torch.arange(25.0), torch.arange(20.0)) * 20
    objects = dict(bboxes=torch.cat([corners, corners + 15], 1), labels=torch.zeros(500).long())
    metric = AgriMetric()
    metric.dataset_meta = dict(classes=("log",))
    found = dict(objects, scores=torch.full((500,), 0.9))
    metric.process(None, [dict(TRAINING_PHOTO, gt_instances=objects, pred_instances=found)])
    figures = metric.evaluate(1)
    assert (figures["agri/ap"], figures["agri/tp"], figures["agri/count_error"]) == (1, 500, 0)


def test_a_killed_run_resumes(insects, tmp_path, run):
    command = [
        TRAIN,
        "fieldnet",
        "--data",
        insects,
        "--work-dir",
        tmp_path,
        "--cfg-options",
        *SMALL,
    ]
    always_saving = ["train_cfg.max_iters=9999", "default_hooks.checkpoint.interval=1"]
    with subprocess.Popen([sys.executable, *command, *always_saving]) as process:
        while process.poll() is None and not (
            (tmp_path / "last_checkpoint").exists() and (tmp_path / ".last.pth.partial").exists()
        ):
            time.sleep(0.001)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    step = read_checkpoint(tmp_path / "last.pth")["meta"]["iter"]
    assert f"iter: {step}" in run(*command, f"train_cfg.max_iters={step + 2}", "--resume")
    assert read_checkpoint(tmp_path / "last.pth")["meta"]["iter"] == step + 2


def test_a_timed_run_resumes_as_a_timed_one(make_runner, insects):
    runner = make_runner("logs_yolov4tiny_se_dsc", "train_cfg.minutes=0.005")
    runner.train()
    folder, resume = {"work_dir": runner.work_dir}, partial(resume_from, checkpoint=None)
    resumed = AgriRunner.from_resolved(
        open_resolved("logs_yolov4tiny_se_dsc", insects, folder, resume)
    )
    resumed.train()
    assert (resumed.iter, resumed.cfg.optim_wrapper.optimizer.lr) == (runner.iter, 0.002)


def test_two_processes_score_as_one_does(trained, insects, tmp_path, run, score):
    run(
        *("-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"),
        *(TRAIN, "fieldnet", "--launcher", "pytorch", "--data", insects, "--work-dir", tmp_path),
        *("--cfg-options", *SMALL, "train_cfg.max_iters=6", f"load_from={trained / 'best.pth'}"),
        "optim_wrapper.optimizer.lr=0.0001",
        # Both would change the model after its validation.
        *("train_on_val=False", "default_hooks.calibration=None"),
    )
    together = read_checkpoint(tmp_path / "best.pth")["message_hub"]["runtime_info"]["best"]
    alone = score("fieldnet", tmp_path / "best.pth", insects).test()
    assert alone["agri/ap"] > 0.2
    assert together["agri/ap"] == pytest.approx(alone["agri/ap"], abs=1e-6)


def test_minutes_stretch_the_whole_schedule(make_runner):
    runner = make_runner("fieldnet", "train_cfg.minutes=0.03", "train_cfg.max_iters=1")
    runner.train()
    assert runner.message_hub.get_info("seconds_trained") >= 1.8
    assert runner.message_hub.get_info("progress") >= 1


def test_divergence_stops_with_a_message(make_runner):
    runner = make_runner("fieldnet", "optim_wrapper.optimizer.lr=1e30", "train_cfg.max_iters=50")
    with pytest.raises(agri_mmdet.UserError, match="diverged"):
        runner.train()


def test_fine_tuning_keeps_the_new_datas_classes_and_scale(make_runner, tmp_path):
    logs = write_sample(tmp_path / "logs", "logs", photos=8)
    make_runner("silk_mfssd_coco", "train_cfg.max_iters=1", "train_cfg.validations=1").train()
    first = read_checkpoint(tmp_path / "run/best.pth")["state_dict"]
    settings = ["fit.object_px=(12,12)", f"load_from={tmp_path / 'run/best.pth'}"]
    settings += ["train_cfg.max_iters=1", "optim_wrapper.optimizer.lr=0"]
    runner = make_runner("silk_mfssd", *settings, data=logs)
    runner.train()
    weights = runner.model.state_dict()
    assert torch.equal(weights["backbone.layers.0.0.weight"], first["backbone.layers.0.0.weight"])
    assert runner.model.bbox_head.num_classes == 1
    assert runner.model.card().scale.factor == pytest.approx(runner.cfg.model.working_scale.factor)


def test_a_dataset_larger_than_the_cache_is_still_served(insects):
    pipeline = Config.fromfile(ROOT / "configs/fieldnet.py").train_pipeline
    dataset = AgriDataset(str(insects), pipeline=pipeline, cache_mb=0.5)
    assert all(dataset[index]["inputs"].shape == (3, 256, 320) for index in range(len(dataset)))
    assert len(dataset.cache) == 2


def test_a_setting_that_the_user_gives_outlives_the_cpu_defaults(make_runner):
    runner = make_runner("fieldnet", "train_dataloader.batch_size=32")
    assert runner.train_dataloader.batch_size == 32


def test_users_text_stays_text_in_a_config(tmp_path):
    names = ("a'b\"c", "{{ fileDirname }}", "{{$HOME:x}}", "{{_base_.x}}", "蚜虫\\", "\nimport os")
    (tmp_path / "c.py").write_text(PlainConfig(dict(classes=names)).pretty_text, encoding="utf-8")
    assert Config.fromfile(tmp_path / "c.py").classes == names


def test_orthogonalised_steps_have_even_singular_values():
    torch.manual_seed(0)
    uneven = torch.randn(2, 16, 144) * torch.logspace(-1, 0, 16)[:, None]
    np.testing.assert_allclose(torch.linalg.svdvals(orthogonalise(uneven)), 0.95, atol=0.3)


def test_a_run_inside_its_data_leaves_the_data_as_it_was(insects, tmp_path):
    data = shutil.copytree(insects, tmp_path / "data")
    settings = ["train_cfg.max_iters=2", "train_dataloader.batch_size=2"]
    train_in_folder("fieldnet", data, data / "runs/mine", settings=settings)
    assert read_dataset(data).problems == []


def test_a_crop_of_any_size_trains(make_runner):
    runner = make_runner("fieldnet", "train_cfg.max_iters=1", crop=100)
    runner.train()
    assert (runner.iter, runner.model.data_preprocessor.augmentation.crop_size) == (1, 128)


@pytest.mark.parametrize(
    ("setting", "section"),
    [
        ("fit.object_px=3", "set up for the data"),
        ("train_dataloader.batch_size=many", "train_cfg or train_dataloader section"),
        ("optim_wrapper.optimizer.rate=1", "optim_wrapper section"),
    ],
)
def test_a_bad_setting_names_its_section(make_runner, setting, section):
    with pytest.raises(UserError, match=f"fieldnet.py: .* {section}:"):
        make_runner("fieldnet", setting).train()


def test_a_large_jpeg_is_tested_as_it_is_predicted(trained, insects, tmp_path, score):
    """The scenes at eight times their size, which are decoded at a fraction of it."""
    for photo in read_dataset(insects).photos[:2]:
        large = replace(photo, path=tmp_path / "data" / photo.path.name, boxes=photo.boxes * 8)
        large.width, large.height = 2560, 2048
        write_image(large.path, resize(read_image(photo.path), (2560, 2048)))
        voc.write(large.path.with_suffix(".xml"), large, read_dataset(insects).classes)
    runner = score("fieldnet", trained / "best.pth", tmp_path / "data")
    runner.test()
    model = runner.model.eval()
    model.working_scale[:2] = torch.tensor([1 / 8, 2560])
    (sample,) = model.test_step(next(iter(runner.test_dataloader)))
    detect = Predictor(model.run_network, model.card())
    assert detect.read(sample.img_path).is_reduced and len(sample.pred_instances)
    assert sample.pred_instances.scores.tolist() == detect(sample.img_path, 0.01).scores.tolist()
