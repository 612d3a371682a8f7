"""The kiosk's and the attendant's pages in headless Chromium. With $SCREENSHOTS set, each state is saved there."""

import os
from pathlib import Path

import pytest
from PIL import Image, ImageFilter
from rig import Leds, until
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

MARKUP_NAME = '<img src=x onerror="document.title=1"> Zoë'

# A welcome passes in seconds, which a test on a busy machine could miss.
NOTE_EVERY_TEXT = """
    window.texts = [];
    new MutationObserver(() => texts.push(document.body.innerText))
        .observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden"] })"""


class Page:
    """One window. Any use of it brings it to the front."""

    def __init__(self, driver, url, width=800, height=480):
        driver.switch_to.new_window("window")
        self.handle, self._driver = driver.current_window_handle, driver
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        driver.get(url)
        driver.execute_script(NOTE_EVERY_TEXT)

    @property
    def driver(self):
        self._driver.switch_to.window(self.handle)
        return self._driver

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click(self, selector):
        until(lambda: self.find(selector).is_displayed() and self.find(selector).is_enabled())
        self.find(selector).click()

    def choose(self, selector, *paths):
        until(self.find(selector).is_enabled)
        self.find(selector).send_keys("\n".join(map(str, paths)))

    def text(self):
        return self.driver.execute_script("return document.body.innerText")

    def shows(self, words, picture=None):
        """Waits for words that are on the page, or have been since the last wait."""
        until(lambda: words in self.driver.execute_script("return texts.splice(0) + document.body.innerText"))
        if picture and "SCREENSHOTS" in os.environ:
            self.driver.save_screenshot(str(Path(os.environ["SCREENSHOTS"]) / f"{picture}.png"))

    def fits(self):
        return self.driver.execute_script("""
            return [...document.querySelectorAll("h1, p")].map((part) => part.getBoundingClientRect())
                .every((box) => Math.min(box.top, box.left, innerWidth - box.right, innerHeight - box.bottom) >= 0)""")


@pytest.fixture(scope="module")
def chromium():
    options = webdriver.ChromeOptions()
    # Not the script in /usr/bin: the driver would end that, and leave the browser running.
    options.binary_location = "/usr/lib/chromium/chromium-headless-shell"
    for flag in ("--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    driver = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
    yield driver
    driver.quit()


@pytest.fixture
def browser(chromium):
    first = chromium.current_window_handle
    yield chromium
    errors = []
    for handle in set(chromium.window_handles) - {first}:
        chromium.switch_to.window(handle)
        errors += [entry for entry in chromium.get_log("browser") if entry["source"] != "network"]
        chromium.close()
    chromium.switch_to.window(first)
    assert not errors


def kiosk_of(browser, server, **size):
    return Page(browser, f"{server.url}/#{server.kiosk_token}", **size)


def desk_of(browser, server):
    desk = Page(browser, f"{server.url}/attendant#{server.token}", 1000, 720)
    desk.shows("Log out")
    return desk


def test_refused_then_enrolled_then_welcomed_then_deleted(browser, serve, camera, face):
    s = serve(*camera.options)
    kiosk = kiosk_of(browser, s)
    kiosk.shows("Look here", "kiosk-asleep")
    assert s.kiosk_token not in kiosk.driver.current_url
    until(lambda: s.metric("frames_judged_total"))
    kiosk.click("body")
    kiosk.shows("Look at the camera", "kiosk-searching")
    camera.show(face(1))
    kiosk.shows("Not recognised")

    desk = Page(browser, f"{s.url}/attendant", 1000, 720)
    desk.find("#token").send_keys(s.kiosk_token + "\n")
    desk.shows("not the attendant", "desk-login")
    desk.find("#token").clear()
    desk.find("#token").send_keys(s.token + "\n")
    desk.click("#enrol-capture")
    desk.find("#name").send_keys(MARKUP_NAME)
    desk.shows("Both eyes are captured", "desk-captured")
    assert desk.text().count("of 100: good") == 2
    kiosk.shows("Your picture is taken", "kiosk-captured")
    camera.show(face(1, 2))
    desk.click("#save")
    desk.shows(f"{MARKUP_NAME} is enrolled, with both eyes")

    kiosk.click("body")
    kiosk.shows(MARKUP_NAME)
    assert kiosk.driver.title == "Limbus"

    until(lambda: s.ok("GET", "/v1/audit")["events"][0]["kind"] == "identify")
    desk.click("[data-tab=audit]")
    desk.shows(f"Recognised\t{MARKUP_NAME}", "desk-audit")
    desk.click("[data-tab=people]")
    desk.find("#containing").send_keys("nobody\n")
    desk.shows("Nobody has such a name")
    desk.find("#containing").clear()
    desk.find("#containing").send_keys("zoë\n")
    desk.shows(MARKUP_NAME, "desk-people")
    desk.click("#people .danger")
    browser.switch_to.alert.accept()
    desk.shows("is deleted")
    assert desk.driver.title == "Limbus attendant"
    kiosk.click("body")
    kiosk.shows("Not recognised")
    desk.click("#log-out")
    until(lambda: "Log in" in desk.text())


def shrunk(image):
    small = Image.new("L", image.size, 20)
    small.paste(image.resize((image.width * 2 // 3, image.height * 2 // 3), Image.LANCZOS), (200, 60))
    return small


def test_the_kiosk_advises_and_says_what_is_wrong(browser, serve, camera, face, tmp_path):
    leds = Leds(tmp_path / "leds")
    s = serve(*camera.options, *leds.options)
    Page(browser, s.url).shows("Not set up", "kiosk-unpaired")
    kiosk = kiosk_of(browser, s)
    camera.show(face(2), shrunk)
    kiosk.shows("Come closer", "kiosk-closer")
    assert kiosk.find("#guide .here").text == "Too far"
    camera.show(face(2), lambda image: image.filter(ImageFilter.GaussianBlur(2.5)))
    kiosk.shows("Hold still", "kiosk-still")
    assert kiosk.find("#guide .here").text == "Just right"
    middle = "return mirror.getContext('2d').getImageData(mirror.width / 2, mirror.height / 2, 1, 1).data[2]"
    until(lambda: kiosk.driver.execute_script(middle) > 100)

    leds.remove("nir")
    kiosk.shows("The infrared light is not working", "kiosk-dead-led")
    camera.unplug()
    kiosk.shows("Camera not working", "kiosk-no-camera")
    camera.show(None)
    kiosk.shows("Look here")


def test_every_message_fits_the_smallest_screen(browser, serve):
    kiosk = kiosk_of(browser, serve())
    kiosk.shows("No camera")
    kiosk.driver.execute_script("""
        window.staged = { phase: "asleep", faults: [] };
        window.fetch = () => new Promise((done) => setTimeout(() => done(Response.json(window.staged)), 20))""")
    for number, (screen, words) in enumerate(
        [
            ({"phase": "capturing", "advice": "open_eyes", "closeness": 0.5}, "Open your eyes wide"),
            ({"phase": "capturing", "advice": "more_light", "faults": ["nir_led"]}, "It is too dark"),
            ({"phase": "capturing", "advice": "move_back", "closeness": 9}, "Move back"),
            ({"phase": "welcome", "name": "Wolfgang " * 28}, "Wolfgang"),
            ({"phase": "welcome", "name": "María de los Ángeles Fernández", "faults": ["webhook"]}, "María"),
            ({"phase": "welcome", "name": "Ann", "faults": ["door"]}, "Door not working"),
            ({"phase": "refused", "faults": ["gallery"]}, "Not recognised"),
            ({"phase": "try_again", "advice": "look_at_camera"}, "Look straight"),
            ({"phase": "try_again", "advice": "more_light", "faults": ["nir_led"]}, "Light not working"),
            ({"phase": "paused"}, "Too many tries"),
            ({"phase": "failed", "faults": ["search"]}, "cannot be read"),
        ]
    ):
        kiosk.driver.execute_script("window.staged = arguments[0]", {"eyes": [], "faults": [], **screen})
        kiosk.shows(words, f"staged-{number}")
        assert kiosk.fits(), words


def test_a_restart_in_mid_enrolment_loses_nothing(browser, serve, camera, face):
    s = serve(*camera.options)
    kiosk, desk = kiosk_of(browser, s), desk_of(browser, s)
    desk.find("#name").send_keys("Cleo")
    desk.click("#enrol-capture")
    kiosk.shows("Camera on")
    s.crash()
    desk.shows("The station stopped during the capture")
    kiosk.shows("The station is restarting", "kiosk-offline")
    s = serve(*camera.options, port=s.port)
    kiosk.shows("The station restarted", "kiosk-restarted")

    desk.click("#enrol-capture")
    camera.show(face(3))
    desk.shows("Both eyes are captured")
    s.crash()
    camera.show(None)
    desk.click("#save")
    desk.shows("The capture is still here", "desk-restart")
    s = serve(*camera.options, port=s.port)
    desk.click("#save")
    desk.shows("Cleo is enrolled")
    camera.show(face(3, 2))
    kiosk.shows("Cleo")


def test_uploads_are_compared_and_enrolled_without_a_camera(browser, serve, eye):
    desk = desk_of(browser, serve())
    assert "Capture eyes" not in desk.text()
    for name, image, outcome in (("Ann", eye(0), "Ann is enrolled"), ("Ben", eye(0, 1), "already enrolled as Ann")):
        desk.find("#name").send_keys(name)
        desk.choose("#enrol-files", image)
        desk.click("#save")
        desk.shows(outcome, "desk-duplicate")
    desk.click("[data-tab=compare]")
    desk.choose("#image-a", eye(0))
    desk.choose("#image-b", eye(0, 1))
    desk.shows("The same iris", "desk-compare")
    desk.choose("#image-b", eye(1))
    desk.shows("Different irises")


def test_calibration_finds_where_the_iris_grows_too_small(browser, serve, camera, face):
    desk = desk_of(browser, serve(*camera.options))
    desk.click("[data-tab=calibrate]")
    desk.choose("#measure-files", face(2))
    desk.shows("Measured at 30 cm")
    camera.show(face(2), shrunk)
    desk.find("#distance").clear()
    desk.find("#distance").send_keys("45\n")
    desk.shows("The station works from 30 to 35 cm", "desk-calibrate")  # the radius falls from 51 to 34


def test_the_demo_welcomes_its_first_visitor(browser, serve):
    s = serve("--demo")
    kiosk = Page(browser, s.links["Kiosk"], 1920, 1080)
    kiosk.shows("Amara Okafor", "kiosk-large")
    assert kiosk.fits()
