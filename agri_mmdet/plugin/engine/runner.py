"""mmengine's runner, on a resolved config and with plainer messages. Scores are the stock one's."""

import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import torch
from mmdet.registry import RUNNERS
from mmengine.config import Config
from mmengine.logging import MessageHub, MMLogger
from mmengine.runner import Runner
from torch import nn

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.outputs import BEST
from agri_mmdet.data.annotations import Problem
from agri_mmdet.plugin.compat import cpu_launch
from agri_mmdet.plugin.compat.devices import decline_mps
from agri_mmdet.plugin.config.resolve import Resolved, resolve_config
from agri_mmdet.plugin.deploy.checkpoint import read_checkpoint
from agri_mmdet.plugin.engine.console import (
    belongs_on_screen,
    conclusion,
    headline,
    report_data,
    say,
)
from agri_mmdet.plugin.engine.hooks.run_folder_hook import RunFolderHook
from agri_mmdet.plugin.engine.loops import HELD_OUT_UNTIL, has_learnt

SYNTHETIC = "SYNTHETIC SAMPLE: these figures say nothing about real photos. Give yours with --data."
USELESS_AP50 = 0.05
_USELESS = "The model has learnt almost nothing. Train for longer, or at a lower rate."
_ODD_PHOTO = "The model failed on what was set aside until it had trained on it. Label more photos."


@contextmanager
def _naming_section(cfg: Config, section: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{cfg.filename}: check the {section} section: {error}") from error


@RUNNERS.register_module()
class AgriRunner(Runner):
    """Our configs name it as their `runner_type`, so mmdet's own scripts resolve them too.

    Args:
        kwargs: Those of mmengine's `Runner`. Build it with `from_cfg` or `from_resolved`.
    """

    quiet = False  # whether only warnings reach the terminal
    resolved: Resolved | None = None

    @classmethod
    def from_cfg(cls, cfg: Config) -> "AgriRunner":
        # mmdet's scripts have merged --cfg-options by now, so only the command line names them.
        keys = [word.partition("=")[0] for word in sys.argv if "=" in word]
        return cls.from_resolved(resolve_config(cfg, command_line=keys))

    @classmethod
    def from_resolved(cls, resolved: Resolved) -> "AgriRunner":
        if resolved.synthetic:
            say(SYNTHETIC)
        for source, dataset in resolved.readings.items():
            report_data(dataset, source)
        decline_mps()
        runner = super().from_cfg(resolved.cfg)
        runner.resolved = resolved
        for change in resolved.changes:
            runner.logger.info(f"Config change: {change}")
        return runner

    @property
    def left_out(self) -> Sequence[Problem]:
        """The labelled files that could not be used."""
        readings = self.resolved.readings.values() if self.resolved else ()
        return [failure for dataset in readings for failure in dataset.failures]

    def build_model(self, model: Any) -> nn.Module:
        with _naming_section(self.cfg, "model"):
            return super().build_model(model)

    def build_train_loop(self, loop: Any) -> Any:
        with _naming_section(self.cfg, "train_cfg or train_dataloader"):
            return super().build_train_loop(loop)

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        with _naming_section(self.cfg, "optim_wrapper"):
            return super().build_optim_wrapper(optim_wrapper)

    def build_param_scheduler(self, scheduler: Any) -> Any:
        with _naming_section(self.cfg, "param_scheduler"):
            return super().build_param_scheduler(scheduler)

    def build_evaluator(self, evaluator: Any) -> Any:
        with _naming_section(self.cfg, "val_evaluator or test_evaluator"):
            return super().build_evaluator(evaluator)

    def register_hooks(self, *args: Any, **kwargs: Any) -> None:
        with _naming_section(self.cfg, "default_hooks or custom_hooks"):
            super().register_hooks(*args, **kwargs)

    def build_message_hub(self, message_hub: dict | None = None) -> MessageHub:
        # Hubs are named by the second, so two quick runs in one process would share a best score.
        return super().build_message_hub(message_hub or {"name": uuid.uuid4().hex})

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        kwargs.setdefault("name", uuid.uuid4().hex)  # likewise, they would share a log file
        logger = super().build_logger(*args, **kwargs)
        logger.handlers[0].addFilter(partial(belongs_on_screen, quiet=self.quiet))
        return logger

    def build_visualizer(self, visualizer: Any = None) -> Any:
        if isinstance(visualizer, dict):  # likewise, a later run's losses would go to the first's
            visualizer = {**visualizer, "name": uuid.uuid4().hex}
        return super().build_visualizer(visualizer)

    def dump_config(self) -> None:
        """Left to `RunFolderHook`, so that a test does not replace the config of its run."""

    def setup_env(self, env_cfg: dict) -> None:
        if cpu_launch.on_cpu(self.launcher):
            cpu_launch.join_process_group()
        super().setup_env(env_cfg)

    def wrap_model(self, model_wrapper_cfg: dict | None, model: nn.Module) -> nn.Module:
        if cpu_launch.on_cpu(self.launcher):
            return cpu_launch.wrap(model, self.cfg.get("find_unused_parameters", False))
        return super().wrap_model(model_wrapper_cfg, model)

    def load_checkpoint(self, filename: str, *args: Any, **kwargs: Any) -> dict:
        if "://" not in filename:
            read_checkpoint(filename)  # refuses code on any torch, and names a damaged file
        with redirect_stdout(None) if self.quiet else nullcontext():  # mmengine prints the path
            return super().load_checkpoint(filename, *args, **kwargs)

    def train(self) -> nn.Module:
        try:
            model = super().train()
        except torch.cuda.OutOfMemoryError as error:
            raise UserError(
                "The GPU ran out of memory. Use a smaller batch, such as "
                "--cfg-options train_dataloader.batch_size=8."
            ) from error
        finally:
            for hook in self.hooks:  # after a failure, a notebook would keep the folder locked
                if isinstance(hook, RunFolderHook):
                    hook.after_run(self)
        if best := self.message_hub.get_info("best"):
            if best.get("agri/ap50", 1) < USELESS_AP50:
                say(_ODD_PHOTO if has_learnt(self) else _USELESS)
            basis = conclusion(best, self.message_hub.get_info(HELD_OUT_UNTIL))
            self._conclude(f"{Path(self.work_dir, BEST)}: {headline(best)} {basis}")
        return model

    def test(self) -> dict:
        metrics = super().test()
        self._conclude(
            f"{headline(metrics) or 'Tested'} on {len(self.test_dataloader.dataset)} photos."
        )
        return metrics

    def _conclude(self, summary: str) -> None:
        say(f"{summary} {SYNTHETIC}" if self.resolved and self.resolved.synthetic else summary)


class QuietRunner(AgriRunner):
    """For our verbs, which show a progress bar in place of the log."""

    quiet = True
