"""A station with a mock camera, LEDs and door."""

import base64
import hashlib
import hmac
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from rig import LIMBUS, PATIENCE, DoorController, Leds, form, until


def test_the_door_opens_for_a_welcome_alone(serve, camera, face, tmp_path):
    leds, controller = Leds(tmp_path / "leds"), DoorController(204)
    s = serve(*camera.options, *leds.options, *controller.options, "--door", "2.5")
    s.ok("POST", "/v1/enroll", face(1, 2), name="Ann")
    assert s.ok("POST", "/v1/identify", face(1))["decision"] == "match"
    until(lambda: leds.read("nir") == "0")
    s.ok("POST", "/v1/touch", token=s.kiosk_token)
    until(lambda: leds.read("nir") == "1")
    assert (leds.read("nir", "duration"), leds.read("nir", "state")) == ("1000", "1")

    camera.show(face(2))
    s.until_phase("refused")
    assert (leds.read("nir"), leds.read("green"), leds.read("door")) == ("0", "0", "")
    until(lambda: leds.read("red") == "1")
    assert controller.received.empty()

    camera.show(face(1))
    frames = s.metric("frames_judged_total")
    until(lambda: s.metric("frames_judged_total") > frames + 4)
    s.ok("POST", "/v1/touch")
    assert s.until_phase("welcome")["name"] == "Ann"
    assert (leds.read("nir"), leds.read("door"), leds.read("door", "duration")) == ("0", "1", "2500")
    header, body = controller.received.get(timeout=PATIENCE)
    fields = dict(field.split("=") for field in header.split(","))
    signed = fields["t"].encode() + b"." + body
    assert fields["v1"] == hmac.new(s.secret(".webhook").encode(), signed, hashlib.sha256).hexdigest()
    assert [json.loads(body)] == s.events("welcome")
    until(lambda: [entry["kind"] for entry in s.ok("GET", "/v1/audit")["events"]].count("identify") == 2)
    assert "Ann" not in s.log.read_text()


def test_faults_are_reported_and_pass(serve, camera, face, tmp_path):
    leds, controller = Leds(tmp_path / "leds"), DoorController(500)
    s = serve(*camera.options, *leds.options, *controller.options)
    s.ok("POST", "/v1/enroll", face(1, 2), name="Ann")
    leds.remove("nir")
    until(lambda: s.ok("GET", "/v1/health")["faults"] == ["nir_led"])
    assert "limbus-nir" in s.ok("GET", "/v1/events")["faults"]["nir_led"]
    camera.show(face(1))
    s.until_phase("welcome")
    leds.fit("nir")
    until(lambda: s.ok("GET", "/v1/health")["faults"] == ["webhook"])

    def one_was_sent_twice():
        s.ok("POST", "/v1/touch")
        bodies = [body for _, body in list(controller.received.queue)]
        return len(set(bodies)) < len(bodies)

    until(one_was_sent_twice)
    controller.status = 204
    until(lambda: s.ok("POST", "/v1/touch") == {} and s.ok("GET", "/v1/health")["status"] == "ok")


def test_an_enrolment_outlasts_the_camera_dropping_out(serve, camera, face):
    s = serve(*camera.options)
    with ThreadPoolExecutor() as attendant:
        cancelled = attendant.submit(s.error, "POST", "/v1/capture")
        assert s.until_phase("capturing")["purpose"] == "enrolment"
        assert s.error("POST", "/v1/capture") == (409, "busy")
        s.ok("DELETE", "/v1/capture")
        assert cancelled.result() == (409, "cancelled")

        capture = attendant.submit(s.ok, "POST", "/v1/capture")
        s.until_phase("capturing")
        camera.unplug()
        assert s.until_phase("no_camera")["faults"] == ["camera"]
        camera.show(face(3))
        shots = capture.result()["shots"]
    assert [shot["side"] for shot in shots] == ["right"] * 3 + ["left"] * 3
    images = [(shot["side"], base64.b64decode(shot["image"].split(",")[1])) for shot in shots]
    assert s.ok("POST", "/v1/enroll", **form(*images), name="Cleo")["person"]["eyes"] == 2
    assert s.ok("POST", "/v1/identify", face(3, 2))["decision"] == "match"
    assert s.events("recovered")[-1]["part"] == "camera"


def test_a_video_file_plays_once_it_is_there_and_then_again(serve, tmp_path):
    s = serve("--camera", "walk.mp4")
    until(lambda: "not found" in s.ok("GET", "/v1/events")["faults"].get("camera", ""))
    film = ["--video", "new.mp4", "--frames", "12", "--width", "1280", "--height", "320"]
    subprocess.run([LIMBUS, "synth", *film], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "new.mp4").rename(tmp_path / "walk.mp4")
    until(lambda: s.metric("frames_filmed_total") > 12 + 60 + 1)
    assert s.ok("GET", "/v1/health")["status"] == "ok"
