"""The one place that rewrites a config: for a command's choices, the data and the machine."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from mmengine.config import Config
from mmengine.dataset import BaseDataset
from mmengine.registry import DefaultScope

from agri_mmdet.core.errors import UserError
from agri_mmdet.core.outputs import LAST
from agri_mmdet.data.annotations import Dataset
from agri_mmdet.data.reading import Data
from agri_mmdet.plugin.compat.devices import training_device
from agri_mmdet.plugin.config import components, data_sources, fitting, overrides, pipelines
from agri_mmdet.plugin.config.migration import migrate_config
from agri_mmdet.plugin.config.schedule import choose_loop
from agri_mmdet.plugin.config.text import PlainConfig
from agri_mmdet.plugin.config.user_keys import UserKeys
from agri_mmdet.plugin.datasets.agri_dataset import AgriDataset, forget_readings
from agri_mmdet.plugin.deploy.checkpoint import card_of, read_checkpoint

Result = TypeVar("Result")
_ABSENT = object()


@dataclass
class Resolved:
    cfg: PlainConfig  # trains and tests on mmengine's stock `Runner`
    changes: list[str] = field(default_factory=list)  # a line for each key that was changed
    datasets: Sequence[BaseDataset] = ()  # those that fitting read
    synthetic: bool = False

    @property
    def readings(self) -> dict[tuple[str, ...], Dataset]:
        """What our reader found, by its DATA."""
        return {d.source: d.reading for d in self.datasets if isinstance(d, AgriDataset)}

    def apply(self, reason: str, step: Callable[..., Result], *args: Any) -> Result:
        before = self.cfg.to_dict()
        try:
            result = step(self.cfg, *args)
        except UserError:
            raise
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(f"{self.cfg.filename}: cannot be set up {reason}: {error}") from error
        self.changes += [f"{line}, {reason}" for line in _differences(before, self.cfg.to_dict())]
        return result


def resolve_config(
    cfg: Config,
    data: Data | None = None,
    *,
    device: str | None = None,
    tested: str | Path | None = None,
    command_line: Sequence[str] = (),
    reread: bool = True,
) -> Resolved:
    """A plain config that holds just what will run. Resolving that again changes nothing.

    Args:
        cfg: Any mmdet config. It is left as it is.
        data: In place of the config's own.
        device: "cpu", "cuda" and so on. By default, this machine's.
        tested: The checkpoint to be scored, if any. The classes are then its own.
        command_line: The keys that `--cfg-options` set, which keep their values.
        reread: If not, data that another `Resolved` still holds is not read again.
    """
    if reread:
        forget_readings()
    settings = deepcopy(cfg.to_dict())
    migrate_config(settings)
    resolved = Resolved(PlainConfig(settings, filename=cfg.filename))
    cfg, apply, user = resolved.cfg, resolved.apply, UserKeys.read(cfg.filename, command_line)
    with DefaultScope.overwrite_default_scope(cfg.get("default_scope", "mmdet")):
        if data is not None:
            apply("for --data", data_sources.use_data, data)
        elif data_sources.lacks_its_data(cfg):
            resolved.synthetic = True
            apply("for the synthetic sample", data_sources.use_synthetic_sample)
        apply("for the data's location", data_sources.fill_in_roots)
        apply("for the renamed classes", data_sources.rename_classes)
        apply("for the time limit", overrides.adapt_to_time_limit, user)
        device = device or training_device()
        apply(f"for the device {device}", overrides.adapt_to_device, device, user)
        apply("for the training loop", choose_loop)
        apply("for the backbone", components.join_timm_backbone, user)
        resolved.datasets = apply("for the data", _fit, tested, user)
        apply(
            "for few photos",
            overrides.adapt_to_few_photos,
            () if tested else resolved.datasets,
            user,
        )
        apply("for batch_augments", components.keep_cache_intact)
        apply("for scoring", pipelines.score_in_original_pixels)
        apply("for the counting threshold", components.add_metric)
        apply("for the run's folder", components.add_hooks)
        apply("for mmdet's scripts", components.add_imports)
        apply("for this run", _choose_checkpoint, tested)
    return resolved


def _fit(cfg: Config, tested: str | Path | None, user: UserKeys) -> list[BaseDataset]:
    if "fit" not in cfg:
        return []
    card = card_of(read_checkpoint(tested), tested) if tested else None
    if card:
        data_sources.follow_model(cfg, card)
    if cfg.fit.get("done"):
        return [] if tested else fitting.follow_edited_pipeline(cfg)
    cfg.fit.done = True
    if card:
        return fitting.fit_for_testing(cfg, card, user)
    return fitting.fit_for_training(cfg, user)


def _choose_checkpoint(cfg: Config, tested: str | Path | None) -> None:
    if tested:
        cfg.load_from, cfg.resume = str(tested), False
    elif cfg.get("resume") and not cfg.get("load_from"):
        # mmengine's own pointer is an absolute path, which a copied run shares with its original.
        last = Path(cfg.get("work_dir", ""), LAST)
        cfg.load_from = str(last) if last.is_file() else None


def _lists_dicts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _differences(before: Any, after: Any, key: str = "") -> Iterator[str]:
    if before == after:
        return
    if _lists_dicts(before) and _lists_dicts(after) and len(before) == len(after):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            old, new = before.get(name, _ABSENT), after.get(name, _ABSENT)
            yield from _differences(old, new, f"{key}.{name}".lstrip("."))
    elif after is _ABSENT:
        yield f"{key} removed"
    else:
        yield f"{key} = {after!r}" + ("" if before is _ABSENT else f" (was {before!r})")
