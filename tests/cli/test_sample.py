from click.testing import CliRunner

from agri_mmdet.cli.main import main
from agri_mmdet.data.reading import read_dataset


def test_sample_writes_a_dataset_and_never_over_one(tmp_path):
    arguments = ["sample", "--out", str(tmp_path), "--subject", "logs", "--photos", "3"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0
    assert "synthetic" in result.output
    dataset = read_dataset(tmp_path)
    assert (dataset.classes, len(dataset.photos)) == (("log",), 3)

    again = CliRunner().invoke(main, arguments)
    assert again.exit_code == 2
    assert "never overwritten" in again.output
