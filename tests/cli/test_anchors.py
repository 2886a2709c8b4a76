import json

import numpy as np
from click.testing import CliRunner

from agri_mmdet.cli.main import main
from agri_mmdet.core.images import read_image, write_image


def anchors(folder, rows, *options):
    for shade, name in enumerate(("a.png", "b.png")):
        write_image(folder / name, np.full((100, 200, 3), shade, np.uint8))
    (folder / "boxes.csv").write_text("\n".join(["file,class,x,y,w,h,split", *rows]))
    return CliRunner().invoke(main, ["anchors", str(folder), *options], catch_exceptions=False)


def test_anchors_come_from_the_training_boxes_at_the_given_size(tmp_path):
    rows = ["a.png,m,0,0,40,30,train", "a.png,m,0,0,10,20,train", "b.png,m,0,0,90,90,val"]
    out = tmp_path / "out"
    result = anchors(tmp_path / "set", rows, "-k", "2", "--size", "400", "--out", str(out))
    written = json.loads((out / "anchors.json").read_text())
    assert result.exit_code == 0
    assert "  20.0    40.0\n  80.0    60.0\nMean IoU 1.000" in result.output
    assert written["anchors"] == [[20, 40], [80, 60]]
    assert list(written["curve"]) == [str(k) for k in range(4, 17)]
    assert read_image(out / "anchors.png").std() > 0


def test_no_boxes(tmp_path):
    result = anchors(tmp_path, ["a.png,,,,,,train"])
    assert result.exit_code == 2
    assert "no boxes" in result.output
