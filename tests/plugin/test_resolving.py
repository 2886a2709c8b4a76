"""What resolving does to a user's config, and what mmdet's keys then mean in training."""

import shutil
from itertools import islice
from pathlib import Path

import mmdet
import mmengine.device.utils
import pytest
import torch
from mmdet.registry import HOOKS, MODELS
from mmengine.config import Config
from mmengine.hooks import Hook

import agri_mmdet
from agri_mmdet.core.errors import UserError
from agri_mmdet.data.generate.synthetic import write_sample
from agri_mmdet.plugin import AgriRunner, AgriSingleStage, resolve_config
from agri_mmdet.plugin.config.loading import open_config
from agri_mmdet.plugin.deploy.checkpoint import read_checkpoint
from agri_mmdet.plugin.device import to_device
from agri_mmdet.plugin.engine.launch import open_resolved

ZOOM = "model.data_preprocessor.augment.zoom"
PIPELINE = """
steps = _base_.train_pipeline
train_dataloader = dict(dataset=dict(pipeline=[*steps[:{keep}], {step}, steps[-1]]))
"""


@HOOKS.register_module()
class EventsHook(Hook):
    def __init__(self):
        self.events = []

    def before_train_epoch(self, runner):
        self.events.append("epoch")

    def before_val(self, runner):
        self.events.append("val")


@MODELS.register_module()
class SubclassedDetector(AgriSingleStage):
    pass


def test_each_change_is_logged_and_a_second_pass_changes_nothing(make_runner, resolve, tmp_path):
    runner = make_runner("grain_yolov3_giou", "model.backbone.blocks=(1,1,1,1,1)")
    log = next(tmp_path.glob("run/*/*.log")).read_text()
    assert "model.bbox_head.num_classes = 3 (was 5), for the data" in log
    assert "Config change: model.bbox_head.anchors = " in log
    assert resolve_config(runner.cfg).changes == []


@pytest.mark.parametrize(
    ("text", "setting", "expected"),
    [
        ("", None, ("AdamW", 0.0001)),
        ("", "optim_wrapper.optimizer.lr=0.0003", ("AdamW", 0.0003)),
        ("optim_wrapper = dict(optimizer=dict(lr=0.001))", None, ("AdamW", 0.001)),
        ("optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.01))", None, ("SGD", 0.01)),
        ("", "optim_wrapper.optimizer.momentum=0.8", ("SGD", 0.001)),
    ],
)
def test_a_new_learning_rate_keeps_the_optimizer(resolve, user_config, text, setting, expected):
    config = user_config(text, "rice_cascade_softnms")
    cfg = resolve(config, "train_cfg.minutes=1", *filter(None, [setting])).cfg
    assert (cfg.optim_wrapper.optimizer.type, cfg.optim_wrapper.optimizer.lr) == expected


def test_a_value_in_the_users_file_stays_even_if_it_equals_the_default(user_config, insects):
    for text, batch in (("", 8), ("train_dataloader = dict(batch_size=32)", 32)):
        cfg = resolve_config(open_config(user_config(text)), insects, device="cpu").cfg
        assert cfg.train_dataloader.batch_size == batch


def test_the_users_anchors_and_class_order_stay(resolve, user_config):
    anchors = [[(9, 9)] * 3, [(30, 30)] * 3]
    text = f"model = dict(bbox_head=dict(anchors={anchors}))\n"
    text += (
        "train_dataloader = dict(dataset=dict(metainfo=dict(classes=('moth', 'beetle', 'hopper'))))"
    )
    cfg = resolve(user_config(text, "logs_yolov4tiny_se_dsc")).cfg
    assert cfg.model.bbox_head.anchors == anchors
    assert cfg.test_dataloader.dataset.metainfo.classes == ("moth", "beetle", "hopper")


def test_a_datasets_own_root_is_read(make_runner, insects, tmp_path):
    def sizes(*settings):
        runner = make_runner("fieldnet", *settings, data=None)
        assert not runner.resolved.synthetic and runner.model.bbox_head.num_classes == 3
        loaders = runner.train_dataloader, runner.val_dataloader, runner.test_dataloader
        return [len(loader.dataset) for loader in loaders]

    own = f"train_dataloader.dataset.data_root={insects}"
    train, val, test = sizes(own)
    assert train + val == 24 and val == test > 0
    other = write_sample(tmp_path / "other", "insects", photos=7, seed=1)
    assert sizes(own, f"val_dataloader.dataset.data_root={other}") == [24, 7, 7]


def test_a_root_without_effect_is_refused(resolve, tmp_path):
    cfg = resolve("fieldnet").cfg
    cfg.data_root = str(tmp_path)
    with pytest.raises(UserError, match="would have no effect"):
        resolve_config(cfg)


@pytest.mark.parametrize("kind", ["AgriDataset", "CocoDataset"])
def test_ann_file_and_data_prefix_work_as_in_mmdet(
    make_runner, user_config, cli, insects, tmp_path, kind
):
    cli("convert", insects, "--to", "coco", "--out", tmp_path / "coco")
    text = f"data_root = {str(tmp_path / 'coco')!r}\ntrain_cfg = dict(max_iters=1)\n"
    for loader, split in (("train", "train"), ("val", "val"), ("test", "val")):
        text += (
            f"{loader}_dataloader = dict(dataset=dict(type={kind!r}, "
            f"ann_file='annotations/instances_{split}.json', "
            f"data_prefix=dict(img='images/{split}/'), "
            "metainfo=dict(classes=('beetle', 'hopper', 'moth'))))\n"
        )
    runner = make_runner(user_config(text), data=None)
    runner.train()
    assert len(runner.train_dataloader.dataset) == len(list(tmp_path.glob("coco/images/train/*")))
    assert agri_mmdet.load(tmp_path / "run").card.scale.photo_side == 320


@pytest.mark.parametrize(
    "wrapper", ["type='RepeatDataset', times=2", "type='ClassBalancedDataset', oversample_thr=2"]
)
def test_behind_a_wrapper_only_validation_photos_are_tested(
    make_runner, score, user_config, insects, tmp_path, wrapper
):
    inner = "_base_.train_dataloader.dataset"
    config = user_config(
        f"train_dataloader = dict(dataset=dict(_delete_=True, {wrapper}, dataset={inner}))"
    )
    runner = make_runner(config, "train_cfg.max_iters=1")
    runner.train()
    tested = score(config, tmp_path / "run/best.pth", insects).test_dataloader.dataset
    assert (
        len(runner.train_dataloader.dataset)
        > 24
        > len(tested)
        == len(runner.val_dataloader.dataset)
    )


def test_a_random_transform_is_drawn_anew_from_the_cache(make_runner, user_config):
    config = user_config(PIPELINE.format(keep=3, step="dict(type='RandomFlip', prob=0.5)"))
    dataset = make_runner(config).train_dataloader.dataset
    samples = [dataset[0]["data_samples"] for _ in range(30)]
    boxes = {sample.flip: sample.gt_instances.bboxes.tensor for sample in samples}
    assert list(dataset.cache) == [0] and "cache_key" not in samples[0]
    torch.testing.assert_close(boxes[True][:, 0], 320 - boxes[False][:, 2])


@pytest.mark.parametrize("keep", [2, 3])
@pytest.mark.parametrize("size", ["scale=(160, 160)", "scale=(1333, 128)", "scale_factor=0.5"])
def test_a_resize_sets_the_scale_that_the_model_stores(make_runner, user_config, keep, size):
    config = user_config(
        PIPELINE.format(keep=keep, step=f"dict(type='Resize', {size}, keep_ratio=True)")
    )
    runner = make_runner(config)
    assert runner.train_dataloader.dataset[0]["inputs"].shape == (3, 128, 160)
    assert runner.model.card().scale.factor_for(320, 256) == 0.5
    assert resolve_config(runner.cfg).changes == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            PIPELINE.format(keep=2, step="dict(type='Resize', scale=(64, 64))"),
            "Resize .* stretches",
        ),
        ("param_scheduler = dict(end=5)", "param_scheduler.end"),
        ("param_scheduler = [dict(type='LinearLR'), dict(type='ProgressLR')]", "ProgressLR"),
        ("param_scheduler = [dict(type='LinearLR')]\ntrain_cfg = dict(minutes=1)", "--minutes"),
        ("val_evaluator = dict(type='CocoMetric', ann_file='a.json')", "val_evaluator.ann_file"),
        (
            "train_dataloader = dict(dataset=dict(filter_cfg=dict(bbox_min_size=3)))",
            "bbox_min_size",
        ),
    ],
    ids=lambda value: value[-24:],
)
def test_what_cannot_be_honoured_is_refused_by_name(resolve, user_config, text, message):
    with pytest.raises(UserError, match=message):
        resolve(user_config(text))


def test_a_subclass_gets_the_working_scale(make_runner):
    for name, kind in (
        ("fieldnet", "SubclassedDetector"),
        ("rice_faster_rcnn", "AlternatingTwoStage"),
    ):
        step = ["model.step=4"] * (kind == "AlternatingTwoStage")
        model = make_runner(name, f"model.type={kind}", "fit.object_px=(12,12)", *step).model
        assert model.card().scale.factor == pytest.approx(12 / 31, abs=0.02)


def test_epochs_are_epochs(make_runner, user_config, tmp_path):
    config = user_config(
        "train_cfg = dict(max_epochs=3, val_interval=2)\ncustom_hooks = [dict(type='EventsHook')]\n"
        "default_hooks = dict(checkpoint=dict(type='CheckpointHook', interval=1, max_keep_ckpts=2))"
    )
    runner = make_runner(config, "train_dataloader.batch_size=8")
    runner.train()
    (hook,) = (hook for hook in runner.hooks if isinstance(hook, EventsHook))
    assert hook.events == ["epoch", "epoch", "val", "epoch", "val"]
    names = {path.name for path in tmp_path.glob("run/*.pth")}
    assert names == {"best.pth", "last.pth", "epoch_2.pth", "epoch_3.pth"}
    assert agri_mmdet.load(tmp_path / "run/epoch_3.pth").card.score_thr is not None


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        (["save_best=agri/ap"], 3),
        (["save_best=agri/count_error"], 2),
        (["save_best=agri/count_error", "rule=greater"], 3),
        (["save_best=auto"], 3),
    ],
)
def test_save_best_knows_which_way_is_better(make_runner, tmp_path, monkeypatch, settings, kept):
    scores = iter([(0.2, 0.5), (0.1, 0.1), (0.4, 0.9), (0.3, 0.3)])
    monkeypatch.setattr(
        "agri_mmdet.plugin.AgriMetric.compute_metrics",
        lambda *_: dict(zip(("ap", "count_error"), next(scores), strict=True)),
    )
    settings = [f"default_hooks.checkpoint.{setting}" for setting in settings]
    make_runner("fieldnet", "train_cfg.max_iters=4", "train_cfg.val_interval=1", *settings).train()
    assert read_checkpoint(tmp_path / "run/best.pth")["meta"]["iter"] == kept


def test_save_best_names_a_metric_that_is_missing(make_runner, tmp_path):
    settings = ["train_cfg.max_iters=1", "default_hooks.checkpoint.save_best=coco/bbox_mAP"]
    with pytest.raises(UserError, match=r"coco/bbox_mAP.*agri/ap"):
        make_runner("fieldnet", *settings).train()
    assert (tmp_path / "run/last.pth").exists()


def test_a_timm_backbone_is_joined_to_the_neck(make_runner, user_config, tmp_path):
    pytest.importorskip("timm")
    backbone = "_delete_=True, type='TimmBackbone', model_name='mobilenetv4_conv_small'"
    config = user_config(f"model = dict(backbone=dict({backbone}))")
    cfg = make_runner(config).cfg.model
    assert cfg.neck.in_channels == [64, 96, 960] and cfg.data_preprocessor.bgr_to_rgb
    make_runner(config, "model.backbone.pretrained=False", "train_cfg.max_iters=1").train()
    agri_mmdet.export(tmp_path / "run", tmp_path / "model.onnx")
    assert len(agri_mmdet.load(tmp_path / "model.onnx").classes) == 3


def test_apple_silicon_trains_on_its_cpu(insects, tmp_path, monkeypatch):
    monkeypatch.setattr(mmengine.device.utils, "DEVICE", "mps")
    cfg = open_config("fieldnet", {"data_root": str(insects), "work_dir": str(tmp_path)})
    runner = AgriRunner.from_cfg(cfg)
    assert runner.model.working_scale.device.type == "cpu"
    assert runner.cfg.train_dataloader.batch_size == 8


@pytest.mark.parametrize(("device", "non_blocking"), [("mps", False), ("cuda", True)])
def test_only_cuda_gets_non_blocking_copies(device, non_blocking):
    class Source:
        def to(self, device, non_blocking):
            return non_blocking

    assert to_device(Source(), torch.device(device)) == non_blocking


def test_init_writes_for_the_device_that_is_asked_for(cli, insects, tmp_path):
    cli("init", insects, "--device", "cuda", "--out", tmp_path / "gpu.py")
    cfg = Config.fromfile(tmp_path / "gpu.py")
    assert (cfg.train_dataloader.batch_size, cfg.optim_wrapper.type) == (32, "AmpOptimWrapper")
    moved = shutil.copytree(insects, tmp_path / "moved")
    assert resolve_config(cfg, moved).cfg.val_dataloader.dataset.data_root == str(moved)


def test_a_resize_added_to_a_generated_config_moves_its_scale(resolve):
    cfg = resolve("fieldnet").cfg
    cfg.train_dataloader.dataset.pipeline.insert(3, dict(type="Resize", scale=640, keep_ratio=True))
    assert resolve_config(cfg).cfg.model.working_scale.factor == 2
    del cfg.train_dataloader.dataset.pipeline[3]
    cfg.model.working_scale.factor = 2
    with pytest.raises(UserError, match="working_scale"):
        resolve_config(cfg)


@pytest.mark.parametrize(
    "loop",
    [
        "_delete_=True, type='EpochBasedTrainLoop', max_epochs=2",
        "_delete_=True, by_epoch=True, max_epochs=2",
        "type='EpochBasedTrainLoop', max_epochs=2",
        "by_epoch=True, max_epochs=2",
    ],
)
def test_every_way_to_ask_for_epochs_ends(make_runner, user_config, loop):
    runner = make_runner(user_config(f"train_cfg = dict({loop})"))
    assert type(runner.train_loop).__name__ == "EpochBasedTrainLoop"
    assert len(list(islice(runner.train_dataloader.sampler, 99))) < 24


def test_mmengines_ema_and_early_stopping_work(make_runner, user_config, tmp_path):
    stop = "type='EarlyStoppingHook', monitor='agri/bbox_mAP', patience=1, min_delta=1"
    config = user_config(f"custom_hooks = [dict(type='EMAHook'), dict({stop})]")
    runner = make_runner(config, "train_cfg.max_iters=9", "train_cfg.val_interval=1")
    runner.train()
    assert runner.iter == 2 and agri_mmdet.load(tmp_path / "run").card.score_thr is not None


def test_a_stock_configs_caps_are_raised_unless_the_user_set_them(resolve, insects):
    stock = Path(mmdet.__file__).parent / ".mim/configs/retinanet/retinanet_r18_fpn_1x_coco.py"
    assert resolve(stock).cfg.model.test_cfg.max_per_img > 100
    assert resolve(stock, "model.test_cfg.max_per_img=100").cfg.model.test_cfg.max_per_img == 100


def test_a_model_wrapped_for_test_time_augmentation_is_fitted(insects):
    cfg = open_config("logs_yolov4tiny_se_dsc")
    cfg.model = dict(cfg.tta_model, module=cfg.model)
    assert resolve_config(cfg, insects).cfg.model.module.working_scale.photo_side == 320


@pytest.mark.parametrize(
    ("photos", "settings", "zoom"),
    [(5, {}, (0.35, 2.0)), (20, {}, (0.6, 1.5)), (5, {ZOOM: (0.6, 1.5)}, (0.6, 1.5))],
)
def test_few_photos_are_augmented_more(photos, settings, zoom, tmp_path):
    data = write_sample(tmp_path / "data", "insects", photos=photos)
    cfg = open_resolved("fieldnet", data, settings).cfg
    assert tuple(cfg.model.data_preprocessor.augment.zoom) == zoom
    assert resolve_config(cfg).changes == []
