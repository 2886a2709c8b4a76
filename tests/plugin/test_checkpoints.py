import json
import os

import pytest
import torch
from mmengine.logging import HistoryBuffer

import agri_mmdet
from agri_mmdet.plugin.deploy.checkpoint import MODEL_KEY, read_checkpoint


class MakesFolder:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


class ReadsGlobals:
    def __reduce__(self):
        return getattr, (HistoryBuffer, "__init__")


def altered(trained, path, change):
    checkpoint = read_checkpoint(trained / "last.pth")
    change(checkpoint["meta"])
    torch.save(checkpoint, path)
    return path


def test_ours_open_in_plain_torch(trained, run):
    script = "import sys, torch; print(torch.load(sys.argv[1], weights_only=True)['meta']['iter'])"
    assert run("-c", script, trained / "last.pth").split() == ["250"]


@pytest.mark.skipif(torch.__version__ < "2.6", reason="older torch unpickles them anyway")
def test_stock_mmengines_open_safely(tmp_path):
    torch.save({"history": HistoryBuffer([1.0, 3.0], [1, 1])}, tmp_path / "stock.pth")
    assert read_checkpoint(tmp_path / "stock.pth")["history"].mean() == 2


def test_pickled_code_is_refused(tmp_path):
    for payload in (MakesFolder(tmp_path / "ran"), ReadsGlobals()):
        torch.save({"meta": payload}, tmp_path / "bad.pth")
        with pytest.raises(agri_mmdet.UserError, match="could run code"):
            agri_mmdet.load(tmp_path / "bad.pth")
    assert not (tmp_path / "ran").exists()


def test_a_stored_model_cannot_name_a_function(trained, tmp_path):
    def change(meta):
        model = json.loads(meta[MODEL_KEY])
        model["neck"] = {"type": "os.makedirs", "name": str(tmp_path / "ran")}
        meta[MODEL_KEY] = json.dumps(model)

    with pytest.raises(agri_mmdet.UserError, match="not a registered module"):
        agri_mmdet.load(altered(trained, tmp_path / "bad.pth", change))
    assert not (tmp_path / "ran").exists()


def test_a_baseline_from_another_package_is_rebuilt(make_runner, tmp_path):
    settings = ["train_cfg.max_iters=1", "val_dataloader.dataset.indices=1"]
    make_runner("baseline_yolov8n", *settings).train()
    assert len(agri_mmdet.load(tmp_path / "run").classes) == 3


def test_stored_config_text_is_never_run(trained, tmp_path, make_runner):
    code = f"open({str(tmp_path / 'ran')!r}, 'w').close()"
    path = altered(trained, tmp_path / "bad.pth", lambda meta: meta.update(cfg=code, config=code))
    assert agri_mmdet.load(path).classes == agri_mmdet.load(trained).classes
    make_runner("fieldnet", "train_cfg.max_iters=501", "resume=True", f"load_from={path}").train()
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("suffix", [".pth", ".onnx"])
@pytest.mark.parametrize("length", [0, 5000])
def test_a_truncated_model_is_named(trained, tmp_path, suffix, length):
    path = tmp_path / f"cut{suffix}"
    path.write_bytes((trained / "best.pth").read_bytes()[:length])
    with pytest.raises(agri_mmdet.UserError, match=r"cut\.\w+: .*Copy"):
        agri_mmdet.load(path)


def test_a_full_disk_leaves_the_last_checkpoint_whole(make_runner, tmp_path, monkeypatch):
    make_runner("fieldnet", "train_cfg.max_iters=2").train()

    def half_write(self, data, path):
        with open(path, "wb") as file:  # noqa: PTH123
            file.write(data[:100])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("mmengine.fileio.LocalBackend.put", half_write)
    with pytest.raises(OSError, match="No space"):
        make_runner("fieldnet", "train_cfg.max_iters=4", "resume=True").train()
    assert read_checkpoint(tmp_path / "run/last.pth")["meta"]["iter"] == 2
    assert not list(tmp_path.rglob("*.partial"))


def test_starting_afresh_shelves_the_earlier_run(make_runner, tmp_path):
    make_runner("fieldnet", "train_cfg.max_iters=1").train()
    first = (tmp_path / "run/best.pth").read_bytes()
    make_runner("fieldnet", "train_cfg.max_iters=2").train()
    (shelved,) = tmp_path.glob("run/before_*/best.pth")
    assert shelved.read_bytes() == first
