"""What the Python tests share. CTest names the built command in LIMBUS_PROGRAM."""

import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def limbus_program():
    return os.environ["LIMBUS_PROGRAM"]


@pytest.fixture(scope="session")
def eyes(limbus_program, tmp_path_factory):
    """Two captures of each of four rendered eyes, as paths: eyes[eye][capture]."""
    folder = tmp_path_factory.mktemp("eyes")
    options = ["--people=2", "--width=320", "--height=240", "--radius=80", "--seed=" + os.environ.get("SEED", "1")]
    subprocess.run([limbus_program, "synth", "--out", folder, *options], check=True, capture_output=True)
    paths = sorted((folder / "images").iterdir())
    return list(zip(paths[::2], paths[1::2], strict=True))
