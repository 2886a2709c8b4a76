"""With few photos, all train in the end, and no score comes from photos that the model knows."""

import json
import shutil

import pytest

import agri_mmdet
from agri_mmdet.data.annotations import Dataset
from agri_mmdet.data.generate.writing import write_dataset
from agri_mmdet.data.reading import read_dataset
from agri_mmdet.plugin.deploy.checkpoint import read_checkpoint
from agri_mmdet.plugin.engine.launch import train_in_folder
from agri_mmdet.plugin.evaluation.agri_metric import AgriMetric
from agri_mmdet.plugin.models.data_preprocessors.batch_augment import BatchAugmentPreprocessor
from agri_mmdet.runtime.card import fingerprint

SHORT = ["train_cfg.max_iters=10", "model.data_preprocessor.augment.crop_size=96"]


@pytest.fixture
def five(insects, tmp_path):
    def write(**splits):
        source = read_dataset(insects)
        photos = {name: source.photos[part] for name, part in splits.items()}
        write_dataset(Dataset(source.classes, photos), "coco", tmp_path / "data")
        return tmp_path / "data"

    return write


@pytest.fixture
def events(monkeypatch):
    """In order: the names of each step's photos, and each validation's own figures."""
    seen = []
    forward, compute = BatchAugmentPreprocessor.forward, AgriMetric.compute_metrics

    def step(self, data, training=False):
        seen.append({sample.img_path for sample in data["data_samples"]})
        return forward(self, data, training)

    def validate(self, results):
        figures = compute(self, results)
        seen.append(self.evaluation.figures)
        return figures

    monkeypatch.setattr(BatchAugmentPreprocessor, "forward", step)
    monkeypatch.setattr(AgriMetric, "compute_metrics", validate)
    return seen


def trained_photos(events):
    return set().union(*(event for event in events if isinstance(event, set)))


def test_every_photo_trains_after_a_score_on_unseen_ones(
    five, trained, events, tmp_path, cli, capsys
):
    data, run = five(train=slice(5)), tmp_path / "run"
    train_in_folder("fieldnet", data, run, settings=SHORT, weights=trained / "best.pth")
    dataset = read_dataset(data)
    assert trained_photos(events[:7]) == {str(photo.path) for photo in dataset.splits["train"]}
    assert trained_photos(events[8:]) == {str(photo.path) for photo in dataset.photos}

    best = read_checkpoint(run / "best.pth")
    reported = best["message_hub"]["runtime_info"]["best"]
    assert best["meta"]["iter"] == 10
    assert reported["agri/ap"] == events[7]["ap"] != events[-1]["ap"]
    assert reported["agri/count_error_high"] > reported["agri/count_error"] + 0.1
    assert "90% intervals). That was at step 7" in capsys.readouterr().out

    card = agri_mmdet.load(run).card
    assert set(card.training_photos) == set(map(fingerprint, dataset.photos))
    assert card.calibration and card.score_thr == reported["agri/score_thr"]
    assert "The model was trained on these photos" in cli("test", run, data)


def test_one_odd_photo_does_not_cost_the_calibration(five, trained, tmp_path, monkeypatch, capsys):
    compute, validations = AgriMetric.compute_metrics, []

    def miss_all_at_first(self, results):
        validations.append([(truth, found[: 999 * len(validations)]) for truth, found in results])
        return compute(self, validations[-1])

    monkeypatch.setattr(AgriMetric, "compute_metrics", miss_all_at_first)
    data, run = five(train=slice(5)), tmp_path / "run"
    train_in_folder("fieldnet", data, run, settings=SHORT, weights=trained / "best.pth")
    said = capsys.readouterr().out
    assert "AP50 0.0%" in said and "Label more photos" in said and "learnt almost" not in said
    assert agri_mmdet.load(run).card.calibration


def test_a_run_resumes_after_its_photos_have_joined(five, events, tmp_path):
    data, run = five(train=slice(5)), tmp_path / "run"
    train_in_folder("fieldnet", data, run, settings=[*SHORT, "default_hooks.checkpoint.interval=8"])
    held_out = events[7]
    shutil.copyfile(run / "iter_8.pth", run / "last.pth")
    events.clear()
    runner = train_in_folder("fieldnet", data, run)
    assert len(trained_photos(events)) == 5 and len(events) == 3
    assert runner.message_hub.get_info("best")["agri/fn"] == held_out["fn"]


@pytest.mark.parametrize(
    ("splits", "settings"),
    [
        ({"train": slice(4), "val": slice(4, 5)}, []),
        ({"train": slice(5)}, ["train_on_val=False"]),
        ({"train": slice(5)}, ["default_hooks.checkpoint.save_best=agri/count_error"]),
    ],
    ids=["the user's split", "the user's setting", "the user's save_best"],
)
def test_validation_photos_stay_out_of_training(five, events, tmp_path, cli, splits, settings):
    data, run = five(**splits), tmp_path / "run"
    train_in_folder("fieldnet", data, run, settings=[*SHORT, "train_cfg.validations=1", *settings])
    assert trained_photos(events) == {str(p.path) for p in read_dataset(data).splits["train"]}
    cli("test", run, data, "--json", tmp_path / "figures.json")
    warning = json.loads((tmp_path / "figures.json").read_text())["warning"]
    assert warning.startswith("The threshold was chosen on these photos")
