"""A server under test, and stand-ins for its camera, its LEDs and a door controller."""

import http.client
import http.server
import json
import os
import queue
import re
import ssl
import subprocess
import threading
import time
import urllib.parse
from pathlib import Path

import jsonschema
from PIL import Image

LIMBUS = os.environ["LIMBUS_PROGRAM"]
OPENAPI = json.loads((Path(__file__).parents[2] / "src/server/pages/openapi.json").read_text())
PATIENCE = 40  # seconds; only a failing test waits so long
BOUNDARY = "a-line-that-no-image-holds"


def until(look):
    """Returns the first true result of `look`."""
    deadline = time.monotonic() + PATIENCE
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return seen


def form(*fields):
    """The arguments of Server.ask that send (name, path or bytes) pairs as a multipart form."""
    body = b""
    for name, content in fields:
        body += f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"; filename="f"\r\n\r\n'.encode()
        body += (content.read_bytes() if isinstance(content, Path) else content) + b"\r\n"
    headers = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
    return {"body": body + f"--{BOUNDARY}--\r\n".encode(), "headers": headers}


def check_against_openapi(method, path, status, answer):
    if status == 200:
        described = OPENAPI["paths"][path][method.lower()]["responses"]["200"]
    else:
        described = OPENAPI["components"]["responses"]["Error"]
    schema = described["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator({**schema, "components": OPENAPI["components"]}).validate(answer)


def environment(folder):
    """Keeps the gallery's key, and everything else, out of the real home."""
    ours = {name: value for name, value in os.environ.items() if not name.startswith(("LIMBUS_", "XDG_"))}
    return {**ours, "HOME": str(folder), "XDG_CACHE_HOME": str(folder.parent)}


class Server:
    def __init__(self, folder, *options, port=0):
        self.folder, self.log = folder, folder / "log"
        demo = "--demo" in options
        command = [LIMBUS, "serve", "--port", str(port), *([] if demo else ["--gallery", "people.db"]), *options]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment(folder), stdout=subprocess.PIPE, stderr=log, text=True
            )
        self.links = {}
        while "API" not in self.links:
            line = self.process.stdout.readline()
            assert line, self.log.read_text()
            name, link = line.split()
            self.links[name.rstrip(":")] = link
        self.url = self.links["API"].removesuffix("/v1/openapi.json")
        self.port = urllib.parse.urlsplit(self.url).port
        if demo:
            self.token, self.kiosk_token = (self.links[page].split("#")[1] for page in ("Attendant", "Kiosk"))
        else:
            self.token, self.kiosk_token = (self.secret(ending) for ending in ("", ".kiosk"))

    def secret(self, ending):
        return (self.folder / f"people.db.token{ending}").read_text("utf-8-sig").strip()

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(PATIENCE) == 0, self.log.read_text()
        self.process.stdout.close()
        assert "CRITICAL" not in self.log.read_text()

    def crash(self):
        self.process.kill()
        self.process.wait()

    def connect(self):
        if self.url.startswith("https"):
            trust = ssl.create_default_context(cafile=self.folder / "cert.pem")
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE, context=trust)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def ask(self, method, path, body=None, headers=None, token=True, **query):
        """Returns the status and the answer, which it checks against the OpenAPI file."""
        token = self.token if token is True else token
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        connection = self.connect()
        target = f"{path}?{urllib.parse.urlencode(query)}" if query else path
        connection.request(method, target, body.read_bytes() if isinstance(body, Path) else body, headers)
        response = connection.getresponse()
        answer, self.headers = response.read(), response.headers
        connection.close()
        if self.headers["Content-Type"] != "application/json":
            return response.status, answer.decode()
        answer = json.loads(answer)
        if path != "/v1/openapi.json":
            check_against_openapi(method, path.split("?")[0], response.status, answer)
        return response.status, answer

    def ok(self, *request, **more):
        status, answer = self.ask(*request, **more)
        assert status == 200, answer
        return answer

    def error(self, *request, **more):
        status, answer = self.ask(*request, **more)
        return status, answer["error"]["code"]

    def events(self, kind):
        return [event for event in self.ok("GET", "/v1/events")["events"] if event["type"] == kind]

    def metric(self, name):
        return float(re.search(rf"^limbus_{re.escape(name)} (.*)$", self.ok("GET", "/metrics"), re.M)[1])

    def until_phase(self, phase):
        return until(lambda: (screen := self.ok("GET", "/v1/screen"))["phase"] == phase and screen)


class Camera:
    """A GStreamer pipeline that reads one file for each frame, so that a test sets the scene by replacing it."""

    SIZE = (1280, 400)

    def __init__(self, path):
        self.path = path
        caps = f"video/x-raw,format=GRAY8,width={self.SIZE[0]},height={self.SIZE[1]},framerate=20/1"
        self.options = ["--camera", f"multifilesrc location={path} caps={caps} ! identity sleep-time=50000"]
        self.show(None)

    def show(self, picture, change=lambda image: image):
        image = change(Image.open(picture).convert("L")) if picture else Image.new("L", self.SIZE, 20)
        self.path.with_suffix(".new").write_bytes(image.tobytes())
        self.path.with_suffix(".new").replace(self.path)

    def unplug(self):
        self.path.unlink()


class Leds:
    """The files that the kernel's LED class has under the transient trigger."""

    def __init__(self, folder):
        self.folder = folder
        self.options = [f"--leds={folder}"]
        for name in ("nir", "green", "red", "door"):
            self.fit(name)

    def fit(self, name):
        (self.folder / f"limbus-{name}").mkdir(parents=True)
        for attribute in ("trigger", "state", "duration", "activate"):
            (self.folder / f"limbus-{name}" / attribute).touch()

    def remove(self, name):
        (self.folder / f"limbus-{name}").rename(self.folder / "gone")

    def read(self, name, attribute="activate"):
        return (self.folder / f"limbus-{name}" / attribute).read_text().strip()


class DoorController(http.server.ThreadingHTTPServer):
    """Takes webhooks, and answers each with `status`."""

    def __init__(self, status):
        self.received, self.status = queue.Queue(), status

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                self.server.received.put((self.headers["Limbus-Signature"], body))
                self.send_response(self.server.status)
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        self.options = ["--webhook", f"http://127.0.0.1:{self.server_port}/open"]
        threading.Thread(target=self.serve_forever, daemon=True).start()
