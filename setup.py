"""Puts into the wheel what lies outside the package: the configs and the start-up file."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithConfigs(build_py):
    def run(self) -> None:
        super().run()
        built = Path(self.build_lib)
        shutil.copy("agri_mmdet_ops.pth", built)
        for folder in ("configs", "projects"):
            target = built / "agri_mmdet" / ".mim" / folder
            shutil.rmtree(target, ignore_errors=True)
            shutil.copytree(folder, target, ignore=shutil.ignore_patterns("__pycache__"))


setup(cmdclass={"build_py": BuildWithConfigs})
