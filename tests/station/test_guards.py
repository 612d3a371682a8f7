"""Who may ask a server, from where, how much and how often."""

import hashlib
import hmac
import stat
import subprocess

import pytest
from rig import LIMBUS, OPENAPI, environment, form, until

KIOSK_PATHS = ("/v1/screen", "/v1/touch")


def test_only_health_and_the_pages_are_open(serve):
    s = serve()
    assert stat.S_IMODE((s.folder / "people.db.token").stat().st_mode) == 0o600
    assert s.url.startswith("http://127.0.0.1:")
    assert s.ok("GET", "/v1/health", token=None)["status"] == "ok"
    assert s.ok("GET", "/v1/openapi.json", token=None) == OPENAPI
    assert "<title>" in s.ok("GET", "/attendant", token=None)
    assert "default-src 'self'" in s.headers["Content-Security-Policy"]
    for path in OPENAPI["paths"].keys() - {"/v1/health"}:
        for method in map(str.upper, OPENAPI["paths"][path]):
            assert s.error(method, path, token=None) == (401, "unauthorized")
            assert s.error(method, path, token=s.kiosk_token)[0] == (503 if path in KIOSK_PATHS else 403)
    assert s.error("POST", "/v1/identify", bytes(3 << 20), token=None) == (401, "unauthorized")


def test_a_session_ends_and_cannot_be_stretched(serve):
    s = serve()

    def signed(ends):
        return f"{ends}.{hmac.new(s.token.encode(), f'{ends}.{s.kiosk_token}'.encode(), hashlib.sha256).hexdigest()}"

    answer = s.ok("POST", "/v1/session")
    assert answer["session"] == signed(answer["ends"])
    s.ok("GET", "/v1/people", token=answer["session"])
    assert s.error("POST", "/v1/session", token=answer["session"])[0] == 403
    assert s.error("GET", "/v1/people", token="9" + answer["session"])[0] == 401
    assert s.error("GET", "/v1/people", token=signed(answer["ends"] - 13 * 3600))[0] == 401


def test_other_sites_are_refused(serve):
    s = serve("--origin", "https://door.example")
    for headers in (
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{s.port + 1}"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert s.error("GET", "/v1/people", headers=headers) == (403, "other_origin")
    for host in ("other.example", "127.0.0.1.other.example", "localhost.other.example:80"):
        assert s.error("GET", "/", headers={"Host": host, "Origin": f"http://{host}"}) == (403, "other_host")
    s.ok("GET", "/v1/people", headers={"Origin": s.url, "Sec-Fetch-Site": "same-origin"})
    s.ok("GET", "/v1/people", headers={"Host": f"localhost:{s.port}"})
    s.ok("GET", "/v1/people", headers={"Host": "door.example", "Origin": "https://door.example"})
    s.ok("GET", "/", headers={"Sec-Fetch-Site": "cross-site"})


def test_size_and_rate_are_limited(serve):
    s = serve("--rate", "2")
    megabytes = [bytes(1 << 20)] * 33
    assert s.error("POST", "/v1/identify", headers={"Content-Length": str(1 << 40)}) == (413, "too_large")
    assert s.error("POST", "/v1/identify", iter(megabytes)) == (413, "too_large")
    assert s.error("POST", "/v1/enroll", **form(*[("image", b"x")] * 33), name="A") == (413, "too_large")
    until(lambda: s.ask("GET", "/v1/health")[0] == 429)
    assert s.headers["Retry-After"] == "1"
    until(lambda: s.ask("GET", "/v1/health")[0] == 200)


def test_failed_attempts_are_limited(serve, eye):
    s = serve()
    session = s.ok("POST", "/v1/session")["session"]
    for person, name in enumerate(("Ann", "Ben")):
        s.ok("POST", "/v1/enroll", eye(person), name=name)
    statuses = [s.ask("POST", "/v1/verify", eye(1, 1), name="Ann")[0] for _ in range(13)]
    assert statuses[:10] == [200] * 10 and 429 in statuses
    assert s.ok("POST", "/v1/verify", eye(1, 1), name="Ben")["decision"] == "match"

    assert [s.ask("GET", "/v1/people", token=f"wrong{i}")[0] for i in range(11)] == [401] * 10 + [429]
    assert s.error("GET", "/v1/people") == (429, "too_many_failures")
    s.ok("GET", "/v1/people", token=session)


def test_tls_and_a_token_saved_on_windows(serve, tmp_path):
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=station"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    (tmp_path / "people.db.token").write_bytes(b"\xef\xbb\xbf a phrase of my own choosing \r\n\r\n")
    s = serve("--tls-cert", "cert.pem", "--tls-key", "key.pem")
    assert s.url.startswith("https://")
    s.ok("GET", "/v1/people", token="a phrase of my own choosing", headers={"Origin": s.url})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--listen", "0.0.0.0"], "--tls-cert"),
        (["--listen", "::"], "--tls-cert"),
        (["--tls-cert", "short", "--tls-key", "short"], "in PEM"),
        (["--token-file", "short"], "16 to 255"),
        (["--door", "3"], "--leds"),
    ],
)
def test_an_unsafe_or_senseless_start_is_refused(tmp_path, options, cause):
    (tmp_path / "short").write_text("1234\n")
    command = [LIMBUS, "serve", "--port", "0", "--gallery", "people.db", *options]
    result = subprocess.run(
        command, cwd=tmp_path, env=environment(tmp_path), capture_output=True, text=True, timeout=40, check=False
    )
    assert result.returncode == 2 and cause in result.stderr
