import os
import subprocess

import pytest
from rig import LIMBUS, Camera, Server


@pytest.fixture(scope="session")
def eye(tmp_path_factory):
    """eye(person, capture): the path of a close-up of that person's left eye."""
    folder = tmp_path_factory.mktemp("eyes")
    command = [LIMBUS, "synth", "--out", folder, "--people", "3", "--radius", "60", "--width", "240", "--height", "180"]
    subprocess.run(command, check=True, capture_output=True)
    paths = sorted((folder / "images").glob("*.png"))
    assert len(paths) == 12
    return lambda person, capture=0: paths[4 * person + capture]


@pytest.fixture(scope="session")
def face(tmp_path_factory):
    """face(person, take): the path of a picture of both eyes."""
    folder = tmp_path_factory.mktemp("faces")

    def render(person, take=1):
        path = folder / f"{person}-{take}.png"
        if not path.exists():
            subprocess.run([os.environ["RENDER_FACE"], str(person), str(take), path], check=True)
        return path

    return render


@pytest.fixture
def serve(tmp_path):
    """serve(option...) starts a server on a gallery of the test's own. It must stop cleanly."""
    started = []

    def start(*options, **how):
        started.append(Server(tmp_path, *options, **how))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def camera(tmp_path):
    return Camera(tmp_path / "scene")
