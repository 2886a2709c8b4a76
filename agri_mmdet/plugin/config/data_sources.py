"""Pointing a config's datasets at the data: the user's, or else the synthetic sample."""

import shutil
from pathlib import Path

from filelock import FileLock
from mmdet.registry import DATASETS
from mmengine.config import Config

from agri_mmdet import __version__
from agri_mmdet.core.errors import UserError
from agri_mmdet.core.user_cache import cache_folder
from agri_mmdet.data.generate.synthetic import write_sample
from agri_mmdet.data.reading import Data, as_renames, data_paths
from agri_mmdet.plugin.config.tree import as_list, datasets_by_split, is_a, nested_dicts, type_name
from agri_mmdet.plugin.datasets.agri_dataset import AgriDataset
from agri_mmdet.runtime.card import ModelCard
from agri_mmdet.runtime.labelled_data import renames_for

# A run that the user has made this short keeps its length on the synthetic sample.
SHORT_RUN_ITERS = 500
_OUR_KEYS = ("split", "auto_split", "cache_mb", "fold", "metres_per_px")


def is_ours(dataset: dict) -> bool:
    return is_a(dataset, AgriDataset, DATASETS)


def use_data(cfg: Config, data: Data) -> None:
    """Every dataset reads `data`. A stock one keeps its pipeline, with our reader and metric."""
    paths = [path.expanduser() for path in data_paths(data)]
    if missing := [path for path in paths if not path.exists()]:
        raise UserError(f"{missing[0]}: no such folder or file. Check the path to the data.")
    roots = [str(path.resolve()) for path in paths]
    cfg.data_root, fit = roots if len(roots) > 1 else roots[0], cfg.setdefault("fit", {})
    for split, datasets in datasets_by_split(cfg).items():
        for dataset in datasets:
            if not is_ours(dataset):
                kept = {key: dataset[key] for key in ("pipeline", "indices") if key in dataset}
                dataset.clear()
                dataset.update(kept, type="mmdet.AgriDataset", test_mode=split != "train")
                dataset["split"] = split
                if split != "train":
                    cfg[f"{split}_evaluator"] = {"type": "mmdet.AgriMetric"}
            for key in ("ann_file", "data_prefix", "auto_split", "fold", "metres_per_px"):
                dataset.pop(key, None)
            if fit.get("done"):
                dataset.pop("metainfo", None)
            dataset["data_root"] = cfg.data_root
    if fit.pop("done", None):  # what was fitted to other data is not the user's choice
        for node in nested_dicts([cfg.model, cfg.get("train_dataloader")]):
            node.pop("working_scale", None)


def lacks_its_data(cfg: Config) -> bool:
    """Only the folder that the config expects may be missing; a mistyped one is an error."""
    expected = cfg.get("fit", {}).get("default_root")
    datasets = [dataset for group in datasets_by_split(cfg).values() for dataset in group]
    named = any(dataset.get("data_root") or dataset.get("ann_file") for dataset in datasets)
    is_default = expected and cfg.get("data_root") == expected and not named
    return bool(is_default) and not Path(expected).exists()


def use_synthetic_sample(cfg: Config) -> None:
    subject, minutes = cfg.fit.sample
    folder = cache_folder() / __version__ / f"synthetic_{subject}"
    with FileLock(f"{folder}.lock"):  # the processes of one launch all come here
        if not (folder / ".whole").exists():
            shutil.rmtree(folder, ignore_errors=True)
            write_sample(folder, subject)
            (folder / ".whole").touch()
    cfg.data_root, schedule = str(folder), cfg.train_cfg
    is_long = schedule.get("max_iters", 0) > SHORT_RUN_ITERS and not schedule.get("max_epochs")
    if is_long and type_name(schedule) == "BudgetedTrainLoop":
        schedule.minutes = schedule.get("minutes") or minutes
    if cfg.filename and Path(cfg.get("work_dir", "")) == Path("work_dirs", Path(cfg.filename).stem):
        cfg.work_dir += "_synthetic"


def fill_in_roots(cfg: Config) -> None:
    """A dataset that names no data follows the loader before it, and the first `data_root`."""
    if "fit" not in cfg:
        return
    root, default = cfg.pop("data_root", None), cfg.fit.pop("default_root", None)
    fold = cfg.fit.pop("fold", None)
    by_split, followed = datasets_by_split(cfg), {"data_root": root}
    for datasets in by_split.values():
        for dataset in datasets:
            if dataset.get("ann_file"):
                dataset["data_root"] = dataset.get("data_root") or (root if root != default else "")
            elif not dataset.get("data_root"):
                dataset.update(followed)
            if fold:
                dataset["fold"] = fold
            if not is_ours(dataset):  # inherited from our base
                for key in _OUR_KEYS:
                    dataset.pop(key, None)
        followed = {
            key: datasets[0][key] for key in ("data_root", "ann_file") if key in datasets[0]
        }
    roots = [own for datasets in by_split.values() for d in datasets for own in _roots(d)]
    is_used = any(Path(own).is_relative_to(given) for own in roots for given in as_list(root))
    if root != default and root and not is_used:
        raise UserError(
            f"data_root={root} would have no effect, as every dataset has its own. "
            "Change those, or use --data."
        )
    _split_only_shared_data(by_split)


def _roots(dataset: dict) -> tuple[str, ...]:
    return tuple(as_list(dataset["data_root"]))


def rename_classes(cfg: Config) -> None:
    """The config's `rename` goes to every dataset, as pairs, and replaces what that had."""
    if (given := cfg.pop("rename", None)) is None:
        return
    for dataset in (dataset for group in datasets_by_split(cfg).values() for dataset in group):
        if not is_ours(dataset):
            raise UserError(f"rename: {type_name(dataset)} cannot rename classes. Give --data.")
        dataset["rename"] = list(as_renames(given))


def follow_model(cfg: Config, card: ModelCard) -> None:
    """Read the test data as the model's training read its own."""
    for dataset in filter(is_ours, datasets_by_split(cfg).get("test", ())):
        if renames := renames_for(card, dataset.get("rename")):
            dataset["rename"] = list(renames.items())
        if card.scale.metres_per_px:
            dataset["metres_per_px"] = card.scale.metres_per_px


def _split_only_shared_data(by_split: dict[str, list[dict]]) -> None:
    """Validation photos are set aside only from data that both training and validation read."""
    train, val = (set(map(_roots, by_split.get(split, ()))) for split in ("train", "val"))
    for datasets in by_split.values() if train and val else ():
        for dataset in filter(is_ours, datasets):
            if _roots(dataset) not in train & val:
                dataset.setdefault("auto_split", False)
