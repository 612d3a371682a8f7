#!/usr/bin/env python3
"""The figures in docs/station.md. Needs wrk, and: cmake --build build --target fill-gallery"""

import argparse
import http.client
import json
import os
import re
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

GALLERY = "gallery.db"
DEMO_CAST = 4
EMPTY_PICTURE_BYTES = 7000  # the scene between two visitors is one grey, and makes a small JPEG

# Each request sends the next probe. An answer counts as failed unless it is a match with a rendered person.
WRK_SCRIPT = """
local bodies, turn = {}, 0
for path in io.lines("probes.txt") do bodies[#bodies + 1] = io.open(path, "rb"):read("*a") end
wrong = 0
local threads = {}
function setup(thread) threads[#threads + 1] = thread end
function request() turn = turn %% #bodies + 1; return wrk.format("POST", nil, nil, bodies[turn]) end
function response(status, _, body)
  local matched = body:find('"decision":"match","candidates":[{"name":"Probe', 1, true)
  if status ~= 200 or not matched then wrong = wrong + 1 end
end
if %(pause)d > 0 then function delay() return math.random(2 * %(pause)d) end end
function done() print("Failed or unmatched: " .. threads[1]:get("wrong")) end
"""


class Station:
    def __init__(self, port: int, token: str) -> None:
        self.port, self.token = port, token
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def get(self, path: str) -> str:
        self.connection.request("GET", path, headers={"Authorization": f"Bearer {self.token}"})
        return self.connection.getresponse().read().decode()

    def megabytes(self) -> float:
        return float(re.findall(r"^limbus_resident_memory_bytes (.*)$", self.get("/metrics"), re.M)[0]) / 1e6


def limbus(*arguments: object) -> None:
    subprocess.run(["limbus", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


@contextmanager
def serving(*options: str) -> Iterator[Station]:
    command = ["limbus", "serve", "--gallery", GALLERY, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            port = int(re.findall(r":(\d+)/", process.stdout.readline())[0])
            yield Station(port, Path(f"{GALLERY}.token").read_text().strip())
        finally:
            process.terminate()


def prepare_films(people: int) -> None:
    for person in range(1, people + 1):
        for take in (1, 2):
            limbus("synth", "--video", f"walk-{person}-{take}.mp4", "--frames", 60, "--seed", person, "--take", take)
        limbus("capture", "--out", f"shots-{person}", f"walk-{person}-2.mp4")
        limbus("enroll", "--gallery", GALLERY, "--name", f"Walker {person}", f"shots-{person}")


def prepare_probes(people: int) -> None:
    limbus("synth", "--out", "eyes", "--seed", 100, "--people", people)
    images = sorted(Path("eyes/images").glob("*.png"))
    for number, image in enumerate(images[::2]):
        limbus("enroll", "--gallery", GALLERY, "--name", f"Probe {number}", image)
    Path("probes.txt").write_text("".join(f"{image}\n" for image in images[1::2]))


def time_visits(station: Station, visits: int) -> None:
    """Follows the screen as the kiosk does. A visit lasts from the first picture of a person to the outcome."""
    screen: Any = json.loads(station.get("/v1/screen?picture=true"))
    arrivals: dict[int, float] = {}  # of each frame
    start, was_empty = None, False
    while visits:
        before, screen = screen, json.loads(station.get(f"/v1/screen?picture=true&after={screen['serial']}"))
        now, empty = time.monotonic(), len(screen.get("picture", "")) < EMPTY_PICTURE_BYTES
        arrivals.setdefault(screen["frame"], now)
        if empty and start and not was_empty:
            print("  no outcome")
            visits, start = visits - 1, None
        start, was_empty = now if was_empty and not empty else start, empty
        if start and screen["phase"] in ("welcome", "refused") and screen["changes"] != before["changes"]:
            print(f"  {screen['phase']} after {now - start:.3f} s  {screen.get('name', '')}")
            visits, start = visits - 1, None
    times = list(arrivals.values())[1:]
    print(f"  preview: {(len(times) - 1) / (times[-1] - times[0]):.1f} frames a second")


def welcome(options: argparse.Namespace) -> None:
    films = [f"walk-{person}-1.mp4" for person in range(1, options.people + 1)]
    for camera in films if options.figure == "films" else ["demo"]:
        with serving("--camera", camera) as station:
            print(camera)
            time_visits(station, DEMO_CAST if camera == "demo" else 1)


def load(options: argparse.Namespace) -> None:
    pause = 1000 * options.clients / options.rate if options.rate else 0
    Path("identify.lua").write_text(WRK_SCRIPT % {"pause": pause})
    with serving() as station:
        url, header = f"http://127.0.0.1:{station.port}/v1/identify", f"Authorization: Bearer {station.token}"
        command = f"wrk -t1 -c{options.clients} -d{options.seconds} --timeout 30 --latency -s identify.lua {url}"
        clients = threading.Thread(target=subprocess.run, args=([*command.split(), "-H", header],))
        clients.start()
        memory = []
        while clients.is_alive():
            memory.append(station.megabytes())
            clients.join(min(options.seconds / 10, 30))
        print("Resident MB:", *(f"{megabytes:.1f}" for megabytes in memory))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", choices=["demo", "films", "load"])
    parser.add_argument("folder", type=Path, help="where galleries and films are kept between runs; best in /dev/shm")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--eyes", type=int, help="made-up eyes to enrol (default 100,000; for load, 10,000)")
    parser.add_argument("--people", type=int, default=4, help="rendered people")
    parser.add_argument("--clients", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--rate", type=float, default=0, help="requests a second, if not as many as it takes")
    options = parser.parse_args()
    eyes = options.eyes or (10_000 if options.figure == "load" else 100_000)
    os.environ["PATH"] = f"{options.build.resolve()}:{os.environ['PATH']}"
    folder = options.folder.resolve() / f"{eyes}-{options.people}"
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    os.environ["LIMBUS_KEY_FILE"] = str(folder / "gallery.key")
    if not Path(GALLERY).exists():
        subprocess.run(["fill-gallery", GALLERY, str(eyes // 2)], check=True)
    if options.figure == "films" and not Path(f"shots-{options.people}").exists():
        prepare_films(options.people)
    if options.figure == "load" and not Path("probes.txt").exists():
        prepare_probes(options.people)
    (load if options.figure == "load" else welcome)(options)


if __name__ == "__main__":
    main()
