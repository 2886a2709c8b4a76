"""A training loop whose length is a number of steps, or of minutes."""

import time
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from mmdet.registry import LOOPS
from mmengine.dist import broadcast
from mmengine.hooks import CheckpointHook
from mmengine.runner import IterBasedTrainLoop, Runner

from agri_mmdet.plugin.datasets.agri_dataset import AgriDataset, labelled_photos

VALIDATIONS = 4
MINUTES_PER_VALIDATION = 5
# With more photos, a fifth is better spent on choosing the weights and on a fair test.
FEW_PHOTOS = 30
# Late enough for a fair score, and early enough to learn from the added photos.
ALL_PHOTOS_FROM = 0.7
HELD_OUT_UNTIL = "held_out_until"  # in the message hub: the step at which val joined training
F1_ONCE_SEEN = "f1_once_seen"  # likewise: of the last weights on val, after it has joined
LEAST_F1 = 0.2  # a worse model has no count to keep


def has_learnt(runner: Runner) -> bool:
    """With few photos, the one set aside may be odd, and fail a model that is sound."""
    hub = runner.message_hub
    return hub.get_info(F1_ONCE_SEEN, hub.get_info("best", {}).get("agri/f1", 0)) >= LEAST_F1


@LOOPS.register_module()
class BudgetedTrainLoop(IterBasedTrainLoop):
    """mmengine's loop over steps, which can stop by the clock. It validates at the end.

    Where we split 30 photos or fewer, it validates at 70% of the run instead, and then trains on
    them all, unless the config sets `val_interval` or its own `save_best`. The config's
    `train_on_val`, True or False, decides that for any number of photos.

    Args:
        runner: Given by the runner, as is `dataloader`.
        max_iters: The number of steps.
        minutes: If set, the run lasts this long instead. Validating on the way counts against it.
        validations: How often to validate, evenly spaced. A timed run does so once in five minutes
            at most.
        val_interval: If set, validate after this many steps instead.
        kwargs: `val_begin` and `dynamic_intervals`, as in mmengine.
    """

    _max_iters: int
    dataloader: Any
    dataloader_iterator: Any

    def __init__(
        self,
        runner: Runner,
        dataloader: Any,
        max_iters: int,
        minutes: float | None = None,
        validations: int = VALIDATIONS,
        val_interval: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(runner, dataloader, max_iters, val_interval=val_interval, **kwargs)
        self.minutes, self.loader_settings = minutes, dataloader
        affordable = 1 + int(minutes / MINUTES_PER_VALIDATION) if minutes else validations
        self.validations = min(validations, affordable)

    def run(self) -> torch.nn.Module:
        runner = self.runner
        runner.call_hook("before_train")
        runner.call_hook("before_train_epoch")
        # mmengine would load every skipped batch. A new seed keeps a resumed run's crops new.
        if self._iter:
            np.random.seed((runner.seed + self._iter) % 2**32)
        self.started = time.monotonic() - runner.message_hub.get_info("seconds_trained", 0.0)
        runner.model.train()
        hub = runner.message_hub
        if self._trains_on_val():
            if not hub.get_info(HELD_OUT_UNTIL):
                self._train_until(ALL_PHOTOS_FROM, 1)
            if not self.stop_training:
                self._add_val_photos()
                self._train_until(1, 0)
        else:
            self._train_until(1, self.validations)
        runner.call_hook("after_train_epoch")
        runner.call_hook("after_train")
        return runner.model

    def _train_until(self, end: float, validations: int) -> None:
        """Validates at the `end`, whatever the number of `validations`."""
        progress = self._note_progress()
        while progress < end and not self.stop_training:
            self.run_iter(next(self.dataloader_iterator))
            self._decide_current_val_interval()
            before, progress = progress, self._note_progress()
            is_due = validations and self._is_due(before, progress, validations)
            if is_due and progress < end and self._iter >= self.val_begin:
                self._validate()
        if not self.stop_training:
            self._validate()

    def _trains_on_val(self) -> bool:
        """Never on a validation split that the user wrote."""
        runner, dataset = self.runner, self.dataloader.dataset
        if runner.val_loop is None or not isinstance(self.loader_settings, dict):
            return False
        while hasattr(dataset, "dataset"):
            dataset = dataset.dataset
        if not (isinstance(dataset, AgriDataset) and dataset.reading.split_by_us):
            return False
        splits = dataset.reading.splits
        if labelled_photos(runner.val_dataloader.dataset) != splits["val"]:
            return False
        is_few = len(splits["train"]) + len(splits["val"]) <= FEW_PHOTOS
        is_whole = labelled_photos(dataset) == splits["train"]
        return is_whole and runner.cfg.get("train_on_val", is_few and not self._selects_by_val())

    def _selects_by_val(self) -> bool:
        """Whether the user's keys need photos that stay unseen to the end."""
        hooks = (hook for hook in self.runner.hooks if isinstance(hook, CheckpointHook))
        return bool(self.val_interval) or any(
            hook.save_best and hook.key_indicators != ["agri/ap"] for hook in hooks
        )

    def _add_val_photos(self) -> None:
        hub = self.runner.message_hub
        hub.update_info(HELD_OUT_UNTIL, hub.get_info(HELD_OUT_UNTIL, self._iter))
        for key in [key for key in hub.runtime_info if key.startswith("best_score")]:
            hub.pop_info(key)  # the final weights are the best, having seen the most
        settings = deepcopy(self.loader_settings)
        dataset = settings["dataset"]
        while "dataset" in dataset:
            dataset = dataset["dataset"]
        dataset["auto_split"] = False
        self.dataloader = self.runner.build_dataloader(settings, self.runner.seed)
        self.dataloader_iterator = type(self.dataloader_iterator)(self.dataloader)

    def _note_progress(self) -> float:
        seconds = time.monotonic() - self.started
        progress = self._iter / self._max_iters
        if self.minutes:
            # Every process must stop at the same step.
            shared = torch.tensor(seconds / (60 * self.minutes))
            broadcast(shared)
            progress = shared.item()
            # An estimate for the log, which must not make hooks take the next step for the last.
            self._max_iters = max(self._iter + 2, round(self._iter / max(progress, 1e-6)))
        self.runner.message_hub.update_info_dict({"seconds_trained": seconds, "progress": progress})
        return progress

    def _is_due(self, before: float, now: float, validations: int) -> bool:
        if self.val_interval:
            return self._iter % self.val_interval == 0
        return int(now * validations) > int(before * validations)

    def _validate(self) -> None:
        if self.runner.val_loop is not None:
            self.runner.val_loop.run()
            self.runner.model.train()
