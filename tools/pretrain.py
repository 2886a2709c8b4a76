"""Pretrains FieldNet on many subjects, and writes the weights of `FieldNetPretrained`.

    python tools/pretrain.py DATA [--steps N] [--work-dir DIR]

DATA holds the sets `corpus`, `traps` and `pears`, of which only the training splits are learnt.
Repeat the command to go on where it stopped.
"""

import argparse
from pathlib import Path

import torch
from safetensors.torch import save_file

from agri_mmdet.core.outputs import BEST, UNFINISHED
from agri_mmdet.plugin.config.loading import open_config
from agri_mmdet.plugin.deploy.checkpoint import read_checkpoint
from agri_mmdet.plugin.engine.launch import train_in_folder
from agri_mmdet.plugin.models.pretrained import WEIGHTS

SETS = ("corpus", "traps", "traps", "pears")  # a trap photo holds as much as several others
# The first stage tells all classes apart, which teaches more. A new subject can use only
# "is it an object?", so a short second stage merges them.
SECOND_STAGE_STEPS, SECOND_STAGE_RATE = 2000, 0.0006


def train(data: Path, run: Path, stage: dict, start: Path | None = None) -> Path:
    """Returns the weights. `stage` holds its own settings."""
    if (run / BEST).exists() and not (run / UNFINISHED).exists():
        return run / BEST
    dataset = open_config("fieldnet").train_dataloader.dataset.to_dict()
    datasets = [dataset | {"data_root": str(data / name)} for name in SETS]
    settings = {
        "train_dataloader.dataset": {
            "_delete_": True,
            "type": "ConcatDataset",
            "datasets": datasets,
        },
        "train_cfg.validations": 1,
        "model.init_cfg": None,
        "model.working_scale": {"factor": 1.0},
        # Wider than in fine-tuning, since the next subject's sizes and colours are unknown.
        "model.data_preprocessor.augment.zoom": (0.5, 2.2),
        "model.data_preprocessor.augment.flip_vertical": 0.35,
        "model.data_preprocessor.augment.transpose": 0.35,
        "model.data_preprocessor.augment.saturation": 0.8,
        "model.data_preprocessor.augment.tint": 0.25,
        "default_hooks.calibration": None,
        "default_hooks.export": None,
    }
    settings = {} if (run / UNFINISHED).exists() else settings | stage
    train_in_folder("fieldnet", None, run, settings=settings, weights=start)
    return run / BEST


def pretrain(data: Path, steps: int, folder: Path) -> dict[str, torch.Tensor]:
    stage = {"train_cfg.max_iters": steps, "model.bbox_head.type": "FieldNetObjectnessHead"}
    first = train(data, folder / "by_class", stage)
    stage = {
        "train_cfg.max_iters": SECOND_STAGE_STEPS,
        "optim_wrapper.optimizer.lr": SECOND_STAGE_RATE,
        "rename": [("*", "object")],
    }
    second = train(data, folder / "merged", stage, first)
    return {
        name: (weights.half() if weights.ndim == 4 else weights).contiguous()
        for name, weights in read_checkpoint(second)["state_dict"].items()
        if name.startswith(("backbone", "neck", "bbox"))
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--work-dir", type=Path, default=Path("runs/pretraining"))
    args = parser.parse_args()
    save_file(pretrain(args.data.resolve(), args.steps, args.work_dir), WEIGHTS)
