// What the attendant's pages share. Text reaches a page only as text nodes, never as markup.
import { call, sleep } from "/api.js";
import { drawMirror } from "/mirror.js";
import { ADVICE, FAULTS } from "/words.js";

const RETRY_MS = 1000;

export const element = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const tableRow = (...cells) => make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const timeText = (time) => new Date(typeof time === "number" ? 1000 * time : time).toLocaleString();

// `tone` is "good", "bad", "unsure" or "".
export function say(section, text, tone = "") {
  Object.assign(section.querySelector(".status"), { textContent: text, className: `status ${tone}` });
}

// Reloading also drops every name and picture that the page holds.
export function logOut() {
  sessionStorage.removeItem("session");
  location.reload();
}

export async function ask(method, path, options) {
  try {
    return await call(sessionStorage.session, method, path, options);
  } catch (error) {
    if (error.status === 401) logOut();
    throw error;
  }
}

// Makes an event handler: the section's controls rest while `action` runs, and a failure is put into words.
export function doing(section, action) {
  return async (event) => {
    event?.preventDefault();
    const controls = section.querySelectorAll(":is(button:not(#cancel), [type=file]):enabled");
    controls.forEach((control) => (control.disabled = true));
    try {
      await action(event);
    } catch (error) {
      say(section, sentence(error.message), "bad");
    }
    controls.forEach((control) => (control.disabled = false));
  };
}

// The files of an <input>, which is emptied so that choosing the same ones again counts as a change.
export function takeFiles(input) {
  const files = [...input.files];
  input.value = "";
  return files;
}

export function qualityText(eye) {
  return `Quality ${Math.round(eye.score)} of 100: ${eye.acceptable ? "good" : `poor, ${eye.advice.message}`}`;
}

function liveWords(screen) {
  if (screen.phase === "no_camera") return FAULTS.camera;
  if (screen.phase !== "capturing") return "Ready.";
  const scores = screen.eyes.filter((eye) => eye.score).map((eye) => `${eye.side} eye ${Math.round(eye.score)}`);
  return `${ADVICE[screen.advice ?? "good"] ?? ADVICE.hold_still}\n${scores.length ? "Quality: " : ""}${scores.join(", ")}`;
}

// Runs for as long as the page does, and asks only while the mirror is in view.
export async function followCamera() {
  element("camera").hidden = false;
  element("cancel").onclick = () => ask("DELETE", "/v1/capture").catch(() => {}); // the capture reports
  for (let serial; ; ) {
    try {
      if (document.hidden || !element("mirror").clientWidth) {
        await sleep(RETRY_MS / 5);
        continue;
      }
      const screen = await ask("GET", "/v1/screen", { query: { after: serial, picture: true } });
      serial = screen.serial;
      element("live-words").textContent = liveWords(screen);
      element("cancel").hidden = !["enrolment", "calibration"].includes(screen.purpose) || !["capturing", "no_camera"].includes(screen.phase);
      await drawMirror(element("mirror"), screen);
    } catch {
      element("live-words").textContent = "";
      await drawMirror(element("mirror"), {});
      await sleep(RETRY_MS);
    }
  }
}
