"""Adapting a config to the device that it trains on, to a time limit, and to few photos."""

from collections.abc import Sequence

import torch
from mmengine.config import Config
from mmengine.dataset import BaseDataset

from agri_mmdet.plugin.config.tree import as_list, datasets_by_split
from agri_mmdet.plugin.config.user_keys import UserKeys

FEW_TRAINING_PHOTOS = 10


def adapt_to_device(cfg: Config, device: str, user: UserKeys) -> None:
    if device == "cpu":
        _apply_rows(cfg, "on_cpu", user)
    cfg.pop("on_cpu", None)
    wrapper = cfg.get("optim_wrapper") or {}
    chose_wrapper = user.overrides("optim_wrapper.type", "mixed_precision")
    if device == "cuda" and cfg.get("mixed_precision") and not chose_wrapper:
        if wrapper.get("type") == "OptimWrapper":
            wrapper["type"] = "AmpOptimWrapper"
    elif device in ("cpu", "mps") and wrapper.get("type") == "AmpOptimWrapper":
        # mmengine refuses --amp there. On a CPU our detectors use bfloat16 where it is faster.
        wrapper["type"] = "OptimWrapper"
        wrapper.pop("loss_scale", None)
    can_fuse = device == "cuda" or (device == "cpu" and torch.__version__ >= "2.4")
    if not can_fuse:
        wrapper.get("optimizer", {}).pop("fused", None)


def adapt_to_time_limit(cfg: Config, user: UserKeys) -> None:
    if (cfg.get("train_cfg") or {}).get("minutes"):
        _apply_rows(cfg, "when_timed", user)
        cfg.pop("when_timed", None)


def adapt_to_few_photos(cfg: Config, read: Sequence[BaseDataset], user: UserKeys) -> None:
    """`read` are the datasets that fitting opened, the training ones first."""
    training = read[: len(datasets_by_split(cfg).get("train", ()))]
    if 0 < sum(map(len, training)) <= FEW_TRAINING_PHOTOS:
        _apply_rows(cfg, "with_few_photos", user)
    cfg.pop("with_few_photos", None)


def _apply_rows(cfg: Config, section: str, user: UserKeys) -> None:
    """Each row is (key, default, replacement). A value that the user has set stays."""
    for key, default, replacement in cfg.get(section, ()):
        *path, name = key.split(".")
        holders = [cfg]
        for part in path:  # a list, such as a cascade's stages, stands for each of its items
            holders = [item for holder in holders for item in as_list(holder.get(part))]
        for holder in holders:
            value = holder.get(name)
            if isinstance(value, dict) and isinstance(default, dict):
                own = {
                    part: item
                    for part, item in value.items()
                    if item != default.get(part) or user.overrides(f"{key}.{part}", section)
                }
                # A new `type`, or a setting such as SGD's momentum, shows which one they want.
                if "type" not in own and own.keys() <= replacement.keys():
                    holder[name] = {**replacement, **own}
            elif value == default and not user.overrides(key, section):
                holder[name] = replacement
