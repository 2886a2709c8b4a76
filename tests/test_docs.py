"""The commands, links and tables of the docs."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

import agri_mmdet.plugin
from agri_mmdet.catalogue import find_config, shipped_configs
from agri_mmdet.cli.main import main
from agri_mmdet.data.synthetic import write_sample

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("projects/*/*.md")])
QUICK = {
    "train_cfg.validations": 1,
    "train_dataloader.batch_size": 2,
    "model.data_preprocessor.augment.crop_size": 96,
}


def name_of(page):
    return str(page.relative_to(ROOT))


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    lines = "\n".join(blocks).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.strip()]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_verbs_flags_and_configs_exist(page):
    for words in commands(page):
        if words[0] == "agri-mmdet":
            verb = main.get_command(click.Context(main), words[1])
            flags = {word.strip("[]") for word in words if re.match(r"\[?--?[a-z]", word)}
            assert flags <= {flag for parameter in verb.params for flag in parameter.opts}
        if words[:1] == ["mim"] and words[1] != "search" and words[2] == "agri_mmdet":
            assert find_config(words[3]).is_file()
        if words[0] == "python":
            assert words[1] == "-m" or (ROOT / words[1]).is_file()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/train.md", "docs/export.md", "docs/count.md", "docs/compare.md"]
)
def test_the_commands_run(page, cli, trained, insects, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sample(tmp_path / "photos", "insects", photos=2)
    if page == "docs/export.md":
        shutil.copytree(trained, "runs/mine")
    lines = [words[1:] for words in commands(ROOT / page) if words[0] == "agri-mmdet"]
    assert lines
    for words in lines:
        words = [insects if word == "DATA" else word for word in words]
        if "--minutes" in words:
            words[words.index("--minutes") + 1] = "0.005"
            words += [f"--cfg-options={key}={value}" for key, value in QUICK.items()]
        cli(*words)
        assert "--out" not in words or Path(words[words.index("--out") + 1]).exists()


def test_mim_finds_the_installed_package(run, insects, tmp_path):
    mim = ["-c", "from mim.cli import cli; cli()"]
    if "site-packages" not in run("-c", "import agri_mmdet; print(agri_mmdet)", cwd=tmp_path):
        pytest.skip("mim needs the package installed, as `make test` does")
    config, common = "configs/fieldnet.py", ["--data", insects, "--work-dir", "run"]
    run(*mim, "train", "agri_mmdet", config, *common, "--minutes", "0.02", cwd=tmp_path)
    scored = run(
        *mim, "test", "agri_mmdet", config, "--checkpoint", "run/best.pth", *common, cwd=tmp_path
    )
    assert "agri/ap50" in scored
    assert "rice_cascade_softnms" in run(*mim, "search", "agri_mmdet", cwd=tmp_path)


def test_every_module_and_config_is_documented():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    names = [*agri_mmdet.plugin.__all__, *shipped_configs()]
    assert [name for name in names if f"`{name}`" not in text] == []
