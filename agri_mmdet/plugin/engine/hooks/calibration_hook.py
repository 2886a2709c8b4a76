"""Calibrating a finished run's best weights for changed conditions."""

from dataclasses import replace
from pathlib import Path

import torch
from mmdet.registry import HOOKS
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.files import replacing
from agri_mmdet.core.outputs import BEST, LAST
from agri_mmdet.plugin.datasets.agri_dataset import labelled_photos
from agri_mmdet.plugin.deploy.checkpoint import card_of, read_checkpoint, store_card
from agri_mmdet.plugin.deploy.torch_model import load_torch
from agri_mmdet.plugin.engine.loops import has_learnt
from agri_mmdet.runtime.calibration.fitting import PHOTOS, calibrate, shuffled_paths

SHARE_OF_TRAINING, LEAST_SECONDS, MOST_SECONDS = 0.1, 3, 120


@HOOKS.register_module()
class CalibrationHook(Hook):
    """Adds to `best.pth` what corrects and flags photos that are unlike the training ones.

    Args:
        seconds: About the longest that this may take. By default a tenth of the training time,
            from 3 to 120 seconds.
        enabled: `default_hooks.calibration=None` turns this off.
    """

    priority = 95  # after the checkpoints are saved, and before the run counts as finished

    def __init__(self, seconds: float | None = None, enabled: bool = True) -> None:
        self.seconds, self.enabled = seconds, enabled

    @master_only
    def after_train(self, runner: Runner) -> None:
        best = Path(runner.work_dir, BEST)
        if not (self.enabled and best.is_file() and has_learnt(runner)):
            return
        seconds = self.seconds or seconds_for_finishing(runner, SHARE_OF_TRAINING)
        try:
            device = next(runner.model.parameters()).device
            predictor = load_torch(best, str(device))
            calibration = calibrate(predictor, _photos(runner), seconds)
        except UserError as error:  # the run itself is sound, and must not end as a failure
            runner.logger.warning(f"The model is not calibrated for changed conditions: {error}")
            return
        step = read_checkpoint(best)["meta"]["iter"]
        for path in filter(Path.is_file, (best, best.with_name(LAST))):
            checkpoint = read_checkpoint(path)
            if checkpoint["meta"]["iter"] == step and (card := card_of(checkpoint, path)):
                store_card(checkpoint, replace(card, calibration=calibration))
                with replacing(path) as partial, partial.open("wb") as file:
                    torch.save(checkpoint, file)


def seconds_for_finishing(runner: Runner, share: float) -> float:
    """That share of the training time, within limits."""
    hub = runner.message_hub
    step = hub.get_scalar("train/time").mean() if "train/time" in hub.log_scalars else 0
    trained = hub.get_info("seconds_trained", step * runner.iter)
    return min(max(share * trained, LEAST_SECONDS), MOST_SECONDS)


def _photos(runner: Runner) -> list[Path]:
    """Validation photos first, as a model is more robust on those that it has trained on."""
    val, train = (
        shuffled_paths(labelled_photos(loader.dataset))
        for loader in (runner.val_dataloader, runner.train_dataloader)
    )
    return list(dict.fromkeys([*val[: PHOTOS // 2], *train, *val]))
