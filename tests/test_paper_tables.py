"""The papers' tables and the model index are what their results give."""

import argparse
import json
from pathlib import Path

import pytest

from agri_mmdet.api.check import _grid_of
from agri_mmdet.catalogue import MODEL_INDEX, find_config

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def tools(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")


def test_no_figure_is_typed_by_hand():
    from model_index import model_index_text
    from study import all_studies
    from study_text import readme_text

    for study in all_studies():
        assert readme_text(study) == (study.folder / "README.md").read_text(encoding="utf-8")
        for name, table in study.tables.items():
            assert all(find_config(row.config).is_file() for row in table.rows)
            for protocol, entry in study.results().get(name, {}).items():
                assert entry["protocol"] == table.protocols[protocol]
    assert model_index_text() == MODEL_INDEX.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "stride"),
    [
        ("fieldnet", 8),
        ("aircraft_yolov3_plain", 8),
        ("rice_cascade_plain", 16),
        ("logs_faster_rcnn", 4),
        ("silk_ssd_mobilenet", 16),
        ("baseline_yolov8n", 8),
    ],
)
def test_check_knows_the_stride_of_a_name_and_of_a_file(name, stride, tmp_path):
    (tmp_path / "mine.py").write_text(f"_base_ = 'agri_mmdet::{name}.py'")
    assert _grid_of(name) == _grid_of(str(tmp_path / "mine.py"))
    assert _grid_of(name).stride == stride


@pytest.mark.parametrize(
    ("ap50", "expected"), [(0.55, "Appears"), (0.52, "Within the noise"), (0.45, "Does not appear")]
)
def test_a_claim_is_held_against_the_noise(ap50, expected):
    from study_text import verdict

    def seeds(mean):
        return {seed: {"ap50": mean + 0.01 * seed} for seed in (-1, 0, 1)}

    text, word = verdict({"row": "new", "over": "old"}, {"new": seeds(ap50), "old": seeds(0.5)})
    assert (text.rpartition("± ")[2], word) == ("2.3", expected)  # 2.776 * sqrt(2 / 3)


def test_a_study_trains_its_missing_rows_and_no_others(insects, tmp_path, monkeypatch):
    import paper_tables
    import study

    folder = tmp_path / "toy"
    folder.mkdir()
    (folder / "README.md").write_text("<!-- table one --><!-- end -->")
    protocol = dict(device=paper_tables.training_device(), steps=2, batch=2, crop=64)
    table = dict(data=insects.name, columns=["parameters", "ap50"], protocols=dict(short=protocol))
    table["rows"] = [dict(config="fieldnet"), dict(config="fieldnet_large")]
    (folder / "study.yml").write_text(json.dumps(dict(collection="Toy", tables=dict(one=table))))
    monkeypatch.setattr(study, "PROJECTS", tmp_path)
    toy = study.Study("toy")
    toy.record("one", "short", "a CPU", "fieldnet_large", 0, {"ap50": 0.5})
    choices = dict(table=None, rows=None, seeds=None, protocol="short", hardware="a CPU")
    paper_tables.run_study(
        toy, argparse.Namespace(**choices, data=insects.parent, work_dir=tmp_path)
    )
    assert [path.name for path in tmp_path.glob("toy/one/short/*")] == ["fieldnet"]
    table = (folder / "README.md").read_text()
    ap50 = toy.results()["one"]["short"]["runs"]["fieldnet"]["0"]["ap50"]
    assert f"| `fieldnet` | 1 | 0.41 | {100 * ap50:.1f} |" in table
    assert "| `fieldnet_large` | 1 |  | 50.0 |" in table
