"""The HTTP interface of a server without a camera."""

import base64
import io
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image
from rig import LIMBUS, OPENAPI, form, until

AWKWARD_NAME = '<b>Zoë</b> & O\'Neil; DROP "x" 100% a/../b+c 李'


def png(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


BLANK = png(Image.new("L", (240, 180), 90))


def command_says(*arguments):
    answer = json.loads(subprocess.run([LIMBUS, *arguments, "--json"], capture_output=True, check=False).stdout)
    return {key: value for key, value in answer.items() if key not in ("image", "a", "b")}


def test_the_openapi_file_lists_exactly_the_routes():
    table = (Path(__file__).parents[2] / "src/server/routes.c").read_text()
    described = {(method.upper(), path) for path, methods in OPENAPI["paths"].items() for method in methods}
    assert set(re.findall(r'\{"([A-Z]+)", "(/[^"]+)"', table)) == described


def test_images_get_the_answers_of_the_commands(serve, eye, face):
    s = serve()
    for image in (eye(0), face(1)):
        assert s.ok("POST", "/v1/segment", image) == command_says("segment", image)
        assert s.ok("POST", "/v1/quality", **form(("image", image))) == command_says("quality", image)
    for other, decision in ((eye(0, 1), "match"), (eye(1), "no_match")):
        answer = s.ok("POST", "/v1/compare", **form(("a", eye(0)), ("b", other)))
        assert answer == command_says("compare", eye(0), other) and answer["decision"] == decision
    undecided = s.ok("POST", "/v1/compare", **form(("a", eye(0)), ("b", BLANK)))
    assert (undecided["decision"], undecided["image"], undecided["reason"]["code"]) == ("undecided", "b", "no_iris")

    mask = s.ok("POST", "/v1/segment", eye(0), mask="true")["mask"]
    mask = Image.open(io.BytesIO(base64.b64decode(mask.split(",")[1])))
    assert mask.size == (240, 180) and mask.getextrema() == (0, 255)
    in_pieces = iter([eye(0).read_bytes()[:100], eye(0).read_bytes()[100:]])
    assert s.ok("POST", "/v1/quality", in_pieces)["acceptable"]


def test_a_person_is_enrolled_found_recognised_and_deleted(serve, eye):
    s = serve()
    assert s.ok("POST", "/v1/identify", eye(0))["decision"] == "no_match"
    person = s.ok("POST", "/v1/enroll", eye(0), name=AWKWARD_NAME)["person"]
    s.ok("POST", "/v1/enroll", **form(("left", eye(1)), ("left", eye(1, 1))), name="Ben")

    found = s.ok("POST", "/v1/identify", eye(0, 1))
    assert (found["decision"], found["candidates"][0]["name"]) == ("match", AWKWARD_NAME)
    assert s.ok("POST", "/v1/identify", eye(2))["decision"] == "no_match"
    assert s.ok("POST", "/v1/verify", eye(0, 1), name=AWKWARD_NAME)["decision"] == "match"
    assert s.ok("POST", "/v1/verify", eye(0, 1), name="Ben")["decision"] == "no_match"

    status, duplicate = s.ask("POST", "/v1/enroll", eye(0, 1), name="Carl")
    assert (status, duplicate["enrolled_as"]["name"]) == (409, AWKWARD_NAME)
    assert s.error("POST", "/v1/enroll", eye(2), name="Ben", new="true") == (409, "name_taken")
    assert s.ok("GET", "/v1/people", containing="zoë")["people"] == [person]
    first = s.ok("GET", "/v1/people", limit=1)
    assert s.ok("GET", "/v1/people", after=first["next"])["people"][0]["name"] == "Ben"
    until(
        lambda: any(e["kind"] == "identify" and e["name"] == AWKWARD_NAME for e in s.ok("GET", "/v1/audit")["events"])
    )

    s.ok("DELETE", "/v1/people", name=AWKWARD_NAME)
    assert s.ok("POST", "/v1/identify", eye(0, 1))["decision"] == "no_match"
    assert s.error("DELETE", "/v1/people", id=person["id"]) == (404, "no_such_person")
    assert s.metric("gallery_people") == 1
    assert s.metric('request_seconds_count{method="POST",path="/v1/identify"}') == 4
    for kept in (s.ok("GET", "/v1/audit"), s.ok("GET", "/v1/events"), s.ok("GET", "/metrics"), s.log.read_text()):
        assert "Neil" not in str(kept)
    assert "Ben" not in s.log.read_text() and s.token not in s.log.read_text()


def test_what_was_answered_survives_a_crash(serve, eye):
    s = serve()
    s.ok("POST", "/v1/enroll", eye(0), name="Ann")
    session = s.ok("POST", "/v1/session")["session"]
    s.crash()
    again = serve()
    assert again.token == s.token
    assert again.ok("POST", "/v1/identify", eye(0, 1), token=session)["candidates"][0]["match"]


def test_bad_input_is_named_and_stores_nothing(serve, eye):
    s = serve()
    assert s.error("POST", "/v1/identify") == (400, "bad_argument")
    assert s.error("POST", "/v1/identify", b"these bytes are no image") == (400, "bad_image")
    assert s.error("POST", "/v1/identify", eye(0).read_bytes()[:500]) == (400, "bad_image")
    assert s.error("POST", "/v1/identify", BLANK) == (422, "no_iris")
    assert s.error("POST", "/v1/compare", **form(("a", eye(0)))) == (400, "bad_argument")
    whole = form(("image", eye(0)))
    assert s.error("POST", "/v1/enroll", whole["body"][:-60], whole["headers"], name="A") == (400, "bad_argument")
    assert s.error("POST", "/v1/enroll", b"x", {"Content-Type": "multipart/form-data"}, name="A")[0] == 400
    assert s.error("POST", "/v1/enroll", **form(("image", eye(0)), ("image", b"junk" * 9)), name="A")[1] == "bad_image"
    for query in ("", "?name=", "?name=A%00B", "?name=A%0AB", "?name=%FF", "?name=A&name=B", "?name=" + "n" * 256):
        assert s.error("POST", "/v1/enroll" + query, eye(0)) == (400, "bad_argument"), query
    assert s.error("GET", "/v1/people", limit=0) == (400, "bad_argument")
    assert s.error("POST", "/v1/calibrate", b'[{"distance_cm": 3}]') == (400, "bad_argument")
    assert s.error("GET", "/v1/identify") == (405, "wrong_method")
    assert s.error("GET", "/people.db") == (404, "not_found")
    assert s.error("GET", "/v1/screen") == (503, "no_camera")
    assert s.ok("GET", "/v1/people")["enrolled"] == 0


def test_many_clients_each_get_their_own_answer(serve, eye):
    s = serve()
    last = s.ok("GET", "/v1/events")["last"]
    with ThreadPoolExecutor(24) as clients:
        waiting = clients.submit(s.ok, "GET", "/v1/events", after=last, wait=30)
        list(clients.map(lambda i: s.ok("POST", "/v1/enroll", eye(i), name=f"P{i}"), range(3)))
        answers = clients.map(lambda i: s.ok("POST", "/v1/identify", eye(i % 3, 1)), range(24))
        assert [answer["candidates"][0]["name"] for answer in answers] == ["P0", "P1", "P2"] * 8
        assert waiting.result()["events"][0]["type"] == "enrolled"
