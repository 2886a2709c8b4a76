"""Trains a paper's missing rows, scores them with mmdet's test script, and rewrites its tables.

    python tools/paper_tables.py PAPER DATA --hardware "one CPU core"
    python tools/paper_tables.py            # only rewrite the READMEs and the model index

PAPER is a folder of projects/, whose study.yml plans the tables. DATA holds the sets by name.
Repeat the command to go on where it stopped.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import mmdet
from model_index import MODEL_INDEX, model_index_text
from study import Row, Study, Table, all_studies
from study_text import readme_text

from agri_mmdet.core.outputs import BEST, LAST, RUN_CONFIG, UNFINISHED
from agri_mmdet.plugin.compat.devices import training_device
from agri_mmdet.plugin.config.loading import open_config
from agri_mmdet.plugin.engine.launch import open_resolved
from agri_mmdet.plugin.engine.runner import QuietRunner
from agri_mmdet.plugin.studies.trial import costs
from agri_mmdet.report.evaluation.metric_names import PERCENTAGES

MMDET_TEST = Path(mmdet.__file__).parent / ".mim/tools/test.py"
_KEYS = {
    "steps": "train_cfg.max_iters",
    "minutes": "train_cfg.minutes",
    "batch": "train_dataloader.batch_size",
    "crop": "model.data_preprocessor.augment.crop_size",
}
# The rows compare networks, so nothing corrects their photos or thresholds afterwards.
_ALWAYS = ("train_cfg.validations=1", "default_hooks.calibration=None", "default_hooks.export=None")


@dataclass(frozen=True)
class Runs:
    """The runs of one table under one protocol."""

    table: Table
    protocol: dict
    data: Path
    folder: Path

    def figures(self, row: Row, seed: int) -> dict:
        trained = next(r for r in self.table.rows if r.key == (row.weights_of or row.key))
        run = self._train(trained, seed)
        config = run / RUN_CONFIG
        if row.weights_of:
            cfg = open_config(config)
            cfg.model.test_cfg = open_config(row.config).model.test_cfg
            cfg.dump(config := run / f"{row.config}.py")
        scores = _score(config, run / BEST, run / f"test_{row.config}")
        if row.weights_of:  # the stored threshold was chosen under another suppression
            scores = {name: value for name, value in scores.items() if name[:2] in ("ap", "ar")}
        runner = QuietRunner.from_resolved(
            open_resolved(config, None, {"work_dir": str(run / "costs")}, tested=run / BEST)
        )
        runner.load_or_resume()
        runner.model.eval()
        if "latency_ms" in self.table.columns:
            return scores | {name: round(value, 1) for name, value in costs(runner).items()}
        return scores | {"parameters": sum(p.numel() for p in runner.model.parameters())}

    def _train(self, row: Row, seed: int) -> Path:
        run, start = self.folder / row.key.replace(" ", "_") / f"seed{seed}", []
        if stage := row.first_stage:
            first = run.with_name(f"{run.name}_first_stage")
            self._finish(first, stage["config"], stage["data"], seed, [])
            start = ["--weights", first]
        self._finish(run, row.config, self.table.data, seed, start)
        return run

    def _finish(self, run: Path, config: str, data: str, seed: int, start: list) -> None:
        if (run / BEST).exists() and not (run / UNFINISHED).exists():
            return
        settings = [
            f"{key}={self.protocol[name]}" for name, key in _KEYS.items() if name in self.protocol
        ]
        settings += [*_ALWAYS, *self.protocol.get("settings", ())]
        settings += self.protocol.get("settings_of", {}).get(config, ())
        command = ["train", self.data / data, "--model", config, "--out", run, "--seed", seed]
        command += ["--resume"] if (run / LAST).exists() else start
        command += [f"--cfg-options={setting}" for setting in settings]
        subprocess.run([sys.executable, "-m", "agri_mmdet", *map(str, command)], check=False)
        if not (run / BEST).exists() or (run / UNFINISHED).exists():
            sys.exit(f"{run}: training failed.")


def _score(config: Path, checkpoint: Path, folder: Path) -> dict:
    command = [sys.executable, MMDET_TEST, config, checkpoint, "--work-dir", folder]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    metrics = json.loads(max(folder.glob("*/*.json")).read_text())
    return {
        name: round(metrics[f"agri/{name}"], 4) for name in PERCENTAGES if f"agri/{name}" in metrics
    }


def run_study(study: Study, args: argparse.Namespace) -> None:
    for name, table in study.tables.items():
        if args.table not in (None, name):
            continue
        protocol = table.protocols[args.protocol]
        if protocol["device"] != training_device():
            sys.exit(f"The protocol {args.protocol} is for the device {protocol['device']}.")
        stored = study.results().get(name, {}).get(args.protocol, {})
        for key, now in (("protocol", protocol), ("hardware", args.hardware)):
            if stored.get(key, now) != now:
                sys.exit(
                    f"{name}: results.json has the {key} {stored[key]}. Use it, or delete it there."
                )
        folder = args.work_dir / study.folder.name / name / args.protocol
        runs = Runs(table, protocol, args.data, folder)
        # Every row once before any second seed, so that an unfinished table already ranks them.
        for seed in range(args.seeds or max(row.seeds for row in table.rows)):
            for row in table.rows:
                done = str(seed) in stored.get("runs", {}).get(row.key, {})
                if seed < row.seeds and not done and row.key in (args.rows or [row.key]):
                    print(f"{name}: {row.key}, seed {seed}", flush=True)
                    figures = runs.figures(row, seed)
                    study.record(name, args.protocol, args.hardware, row.key, seed, figures)
                    rewrite_readme(study)


def rewrite_readme(study: Study) -> None:
    (study.folder / "README.md").write_text(readme_text(study), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paper", nargs="?")
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--hardware", help="for the table's caption")
    parser.add_argument("--protocol", default=training_device(), help="by default, the device's")
    parser.add_argument("--table", help="only this table")
    parser.add_argument("--rows", nargs="+", help="only these rows")
    parser.add_argument("--seeds", type=int, help="only this many seeds of a row")
    parser.add_argument("--work-dir", type=Path, default=Path("runs/papers"))
    args = parser.parse_args()
    if args.paper:
        if not (args.data and args.hardware):
            parser.error("training needs DATA and --hardware")
        run_study(Study(args.paper), args)
    for study in all_studies():
        rewrite_readme(study)
    MODEL_INDEX.write_text(model_index_text(), encoding="utf-8")


if __name__ == "__main__":
    main()
