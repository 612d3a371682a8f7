// The visitor's screen. It shows what /v1/screen says, and passes on touches.
import { call, sleep, takeTokenFromAddress } from "/api.js";
import { drawMirror } from "/mirror.js";
import { ADVICE, FAULTS, MESSAGES, NEXT_TIME, RESTARTED } from "/words.js";

const RETRY_MS = 500;
const ANSWER_MS = 4000;
const RESTART_NOTICE_MS = 10_000;
const NOTE_SECONDS = 0.14;
// In hertz; low, since age takes the high notes first.
const TUNES = { capturing: [523], welcome: [523, 784], captured: [523, 784], refused: [330, 220], try_again: [330, 330] };

const element = (id) => document.getElementById(id);
const sound = new AudioContext();

sessionStorage.kioskToken = takeTokenFromAddress() || sessionStorage.kioskToken || "";
const token = sessionStorage.kioskToken;

function play(notes = []) {
  if (sound.state !== "running") return; // a browser stays silent until it is touched, unless told otherwise
  notes.forEach((frequency, index) => {
    const tone = new OscillatorNode(sound, { frequency, type: "triangle" });
    tone.connect(sound.destination);
    tone.start(sound.currentTime + 1.2 * index * NOTE_SECONDS);
    tone.stop(sound.currentTime + (1.2 * index + 1) * NOTE_SECONDS);
  });
}

// A screen reader speaks at every write, so only a change is written.
function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function enter(phase, sign = "") {
  if (document.body.dataset.phase !== phase) play(TUNES[phase]);
  Object.assign(document.body.dataset, { phase, sign });
  element("capture").hidden = phase !== "capturing";
  element("message").hidden = phase === "capturing";
}

function showMessage(phase, firstLine) {
  const [sign, headline, ...lines] = MESSAGES[phase];
  enter(phase, sign);
  document.querySelector("#sign use").setAttribute("href", `#${sign}`);
  write("headline", headline);
  write("lines", [firstLine, ...lines].filter(Boolean).join("\n"));
  element("lines").style.setProperty("--letters", firstLine?.length ?? 1);
}

function showNotice(text) {
  write("notice", text);
  element("notice").hidden = !text;
}

function showDistance(closeness) {
  const zone = closeness === undefined ? "" : closeness < 0 ? "far" : closeness > 1 ? "near" : "right";
  for (const id of ["near", "right", "far"]) element(id).classList.toggle("here", id === zone);
  element("marker").hidden = !zone;
  if (zone) element("marker").style.setProperty("--place", Math.min(Math.max((2 - closeness) / 3, 0.07), 0.93));
}

async function show(screen) {
  const { phase, advice, faults } = screen;
  if (phase === "capturing") {
    enter(phase);
    write("advice", ADVICE[advice ?? "good"] ?? ADVICE.hold_still);
    showDistance(screen.closeness);
    await drawMirror(element("mirror"), screen);
  } else if (phase === "welcome" && faults.includes("door")) {
    showMessage("door_stuck");
  } else if (phase === "try_again" && faults.includes("nir_led")) {
    showMessage("too_dark");
  } else {
    showMessage(phase, phase === "try_again" ? (NEXT_TIME[advice] ?? NEXT_TIME.other) : screen.name);
  }
}

async function follow() {
  let serial, run;
  let restartedAt = -Infinity;
  while (token) {
    let screen;
    try {
      screen = await call(token, "GET", "/v1/screen", { query: { after: serial }, timeout: ANSWER_MS });
    } catch (error) {
      if (error.status === 401) break; // asking again would count as guessing
      showMessage(error.code === "no_camera" ? "no_source" : "offline");
      showNotice("");
      serial = undefined;
      await sleep(RETRY_MS);
      continue;
    }
    if (run && run !== screen.run) restartedAt = performance.now();
    ({ serial, run } = screen);
    const restarted = screen.phase === "asleep" && performance.now() - restartedAt < RESTART_NOTICE_MS;
    const fault = screen.faults.find((part) => part !== "camera" && part !== "search"); // those fill the screen
    showNotice(fault ? FAULTS[fault] : restarted ? RESTARTED : "");
    await show(screen);
  }
  showMessage("unpaired");
}

function touch() {
  sound.resume();
  if (document.body.dataset.phase !== "unpaired") call(token, "POST", "/v1/touch").catch(() => {}); // follow() reports
}

addEventListener("pointerdown", touch);
addEventListener("keydown", (event) => (event.key === " " || event.key === "Enter") && touch());
addEventListener("contextmenu", (event) => event.preventDefault());
addEventListener("hashchange", () => location.reload());
// Nobody is there to reload a kiosk, and it must never freeze on a welcome.
follow().catch((error) => {
  reportError(error);
  setTimeout(() => location.reload(), RETRY_MS);
});
