import os
import subprocess
import sys
from pathlib import Path

import pytest

import agri_mmdet.config_finder
import agri_mmdet.ops_finder  # noqa: F401  (a checkout has no .pth file)
from agri_mmdet.data.generate.synthetic import write_sample

# Tests download nothing, and do not depend on what was downloaded. The hub reads these on import.
if os.environ.setdefault("HF_HUB_OFFLINE", "1") == "1":  # the slow tests switch it off
    os.environ["HF_HUB_CACHE"] = str(Path(__file__).with_name("no_hub_cache"))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests leave the user's cache alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def insects(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("synthetic") / "insects", "insects", photos=24)


@pytest.fixture(scope="session")
def run():
    """Runs `python ARGS` and returns what it printed, after checking its exit status."""

    def run(*args, cwd=None, status=0, env=()):
        done = subprocess.run(
            [sys.executable, *map(str, args)],
            cwd=cwd,
            env=os.environ | dict(env),
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == status, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout + done.stderr

    return run


@pytest.fixture(scope="session")
def cli():
    """Runs `agri-mmdet ARGS` in this process. A traceback fails the test."""
    from click.testing import CliRunner

    from agri_mmdet.cli.main import main

    def cli(*args, status=0):
        result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return cli


@pytest.fixture(scope="session")
def trained(insects, tmp_path_factory):
    """The folder of a FieldNet run that has learnt the synthetic insects."""
    from agri_mmdet.plugin.engine.launch import train_in_folder

    folder = tmp_path_factory.mktemp("trained")
    settings = [
        "train_cfg.max_iters=250",
        "train_cfg.validations=1",
        "model.data_preprocessor.augment.crop_size=160",
    ]
    train_in_folder("fieldnet", insects, folder, settings=settings)
    return folder


@pytest.fixture
def lenient_int8(monkeypatch):
    """On a handful of validation photos, one object moves the figures past the real limits."""
    monkeypatch.setattr("agri_mmdet.runtime.backends.int8_check.MOST_AP_LOST", 0.2)
    monkeypatch.setattr("agri_mmdet.runtime.backends.int8_check.MOST_COUNT_ERROR_GAINED", 0.4)
