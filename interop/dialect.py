"""Installs clients/python as a user would, but into a folder of its own."""

import sys
from pathlib import Path

from interop import toolchain

SOURCE = toolchain.ROOT / "clients/python"


def install() -> Path:
    """Returns the folder to put on Python's path."""

    def make(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
        toolchain.run(*pip, "--target", folder, SOURCE)

    inputs = [SOURCE / "pyproject.toml", *sorted(SOURCE.glob("*/*.py"))]
    return toolchain.cached("dialect", inputs, make)
