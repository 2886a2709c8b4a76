"""Fills a config in from the data: classes, splits, working scale and anchors."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
from mmengine.config import Config, ConfigDict

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.scaling import WorkingScale
from agri_mmdet.data.anchors import cluster_anchors
from agri_mmdet.data.annotations import Dataset, LabelledPhoto
from agri_mmdet.data.working_scale import choose_working_scale, object_sizes
from agri_mmdet.plugin.feeding.dataset import read_once
from agri_mmdet.runtime.card import ModelCard

SPLITS = ("train", "val", "test")
PHOTO_DETECTORS = ("AgriSingleStage", "AgriTwoStage")


def nested_dicts(node: Any) -> Iterator[dict]:
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list | tuple):
        for child in node:
            yield from nested_dicts(child)


def fit_for_training(cfg: Config) -> Dataset:
    """Fit `cfg` to the data at its `data_root`, as its `fit` section asks."""
    dataset = read_once(cfg.data_root, None)
    photos = dataset.splits["train"]
    if all(photo.ignored.all() for photo in photos):
        raise UserError(f"{cfg.data_root}: the training photos hold no labelled object.")
    if not dataset.splits["val"]:
        raise UserError(f"{cfg.data_root}: no photo is left to validate on. Label more photos.")
    _point_at_data(cfg, dataset.classes)
    fit = cfg.setdefault("fit", ConfigDict())
    if "object_px" in fit:
        scale = choose_working_scale(photos, fit.get("input_size"), fit["object_px"])
        for node in nested_dicts([cfg.model, cfg.train_dataloader]):
            if node.get("type") in (*PHOTO_DETECTORS, "ResizeToWorkingScale"):
                node["working_scale"] = asdict(scale)
        if fit.get("anchors"):
            _cluster_anchors(cfg, photos, scale)
        _stream_if_too_large(cfg.train_dataloader, photos, scale)
    cfg.fit["done"] = True
    return dataset


def fit_for_testing(cfg: Config, card: ModelCard) -> Dataset:
    """Fit `cfg` to a trained model's classes. Its scale and anchors come with its weights."""
    dataset = read_once(cfg.data_root, card.classes)
    _point_at_data(cfg, card.classes)
    if dataset.split_by_us and not card.trained_on(dataset):
        _innermost(cfg.test_dataloader.dataset)["split"] = "all"
    elif not dataset.splits.get("test") and not dataset.splits["val"]:
        _innermost(cfg.test_dataloader.dataset)["split"] = "all"
    cfg.setdefault("fit", ConfigDict())["done"] = True
    return dataset


def _innermost(dataset: dict) -> dict:
    return _innermost(dataset["dataset"]) if "dataset" in dataset else dataset


def _point_at_data(cfg: Config, classes: tuple[str, ...]) -> None:
    for node in nested_dicts(cfg.model):
        if "num_classes" in node:
            node["num_classes"] = len(classes)
    for split in SPLITS:
        if not cfg.get(f"{split}_dataloader"):
            continue
        dataset = _innermost(cfg[f"{split}_dataloader"].dataset)
        if dataset.get("type") != "AgriDataset":  # a stock config keeps only its pipeline
            pipeline = dataset.get("pipeline", [])
            dataset.clear()
            dataset.update(type="AgriDataset", split=split, pipeline=pipeline)
            dataset["test_mode"] = split != "train"
            if split == "train":
                cfg.default_hooks.checkpoint = {"type": "SafeCheckpointHook"}
            else:
                cfg[f"{split}_evaluator"] = {"type": "AgriMetric"}
        dataset.update(data_root=cfg.data_root, metainfo={"classes": classes})


def _cluster_anchors(cfg: Config, photos: list[LabelledPhoto], scale: WorkingScale) -> None:
    head = cfg.model.bbox_head
    holder, key = (head, "anchors") if "anchors" in head else (head.prior_generator, "base_sizes")
    sizes = np.concatenate([object_sizes(p) * scale.factor_for(p.width, p.height) for p in photos])
    levels, per_level = len(holder[key]), len(holder[key][0])
    anchors = cluster_anchors(sizes, levels * per_level).reshape(levels, per_level, 2)
    coarsest_first = head.get("strides", [0])[0] > head.get("strides", [0])[-1]
    holder[key] = [
        [(round(width, 1), round(height, 1)) for width, height in level]
        for level in anchors[:: -1 if coarsest_first else 1].tolist()
    ]


def _stream_if_too_large(loader: dict, photos: list[LabelledPhoto], scale: WorkingScale) -> None:
    """Photos that overflow the cache are decoded at every step, which takes worker processes."""
    needed = sum(3 * p.width * p.height * scale.factor_for(p.width, p.height) ** 2 for p in photos)
    dataset = _innermost(loader["dataset"])
    if 0 < dataset.get("cache_mb", 0) < needed / 2**20 and not loader.get("num_workers"):
        workers = min(8, os.cpu_count() or 1)
        loader.update(num_workers=workers, persistent_workers=True)
        dataset["cache_mb"] = dataset["cache_mb"] // workers
