"""Write python/leapfit/_core.pyi from the built core. Run it after changing a binding and rebuilding."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from leapfit import _core

STUB = Path(__file__).parents[2] / "python" / "leapfit" / "_core.pyi"
HEADER = "# Written by `python cpp/bindings/make_stub.py`. Do not edit.\n"
ADDED_BY_LOADER = "LEVEL: str\nLEVELS: tuple[str, ...]\n"  # see _core.py


def stub() -> str:
    build = f"_core_{_core.LEVEL}"
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pybind11_stubgen", "--exit-code", "-o", folder, f"leapfit.{build}"]
        subprocess.run(command, check=True)
        text = Path(folder, "leapfit", f"{build}.pyi").read_text()
    return HEADER + text + ADDED_BY_LOADER


if __name__ == "__main__":
    STUB.write_text(stub())
