// The attendant's login, tabs, and the banner that says what is wrong with the station.
import { call, sleep, takeTokenFromAddress } from "/api.js";
import "/calibrate.js";
import "/compare.js";
import { doing, element, followCamera, logOut, say } from "/desk.js";
import "/enrol.js";
import { showAudit, showPeople } from "/records.js";
import { FAULTS } from "/words.js";

const IDLE_MS = 15 * 60_000;
const HEALTH_MS = 2000;
const ON_OPENING = { people: showPeople, audit: showAudit };

let hasCamera = false;

function openTab(name) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== name;
  for (const tab of document.querySelectorAll("[data-tab]")) tab.ariaCurrent = tab.dataset.tab === name;
  if (hasCamera) element(name).querySelector(".live")?.append(element("camera"));
  element("camera").hidden = !element(name).contains(element("camera"));
  ON_OPENING[name]?.();
}

function showHealth(text) {
  Object.assign(element("health"), { textContent: text, hidden: !text });
}

async function checkHealth() {
  try {
    const health = await call(null, "GET", "/v1/health", { timeout: 2 * HEALTH_MS });
    hasCamera = health.camera;
    showHealth(health.faults.map((part) => FAULTS[part]).join(" "));
  } catch {
    showHealth("The station does not answer; it may be restarting. What is on this page is kept.");
  }
}

async function openDesk() {
  await checkHealth();
  for (const control of document.querySelectorAll(".needs-camera")) control.hidden = !hasCamera;
  element("tabs").hidden = false;
  openTab("enrol");
  if (hasCamera) followCamera();
  let lastUsed = Date.now();
  for (const kind of ["pointerdown", "keydown"]) addEventListener(kind, () => (lastUsed = Date.now()));
  while (Date.now() - lastUsed < IDLE_MS) {
    await sleep(HEALTH_MS);
    await checkHealth();
  }
  logOut();
}

async function logIn(token) {
  try {
    sessionStorage.session = (await call(token, "POST", "/v1/session")).session;
  } catch (error) {
    if (error.status !== 401 && error.status !== 403) throw error;
    return say(element("login"), "That is not the attendant’s token.", "bad");
  }
  element("token").value = "";
  openDesk();
}

for (const tab of document.querySelectorAll("[data-tab]")) tab.onclick = () => openTab(tab.dataset.tab);
element("log-out").onclick = logOut;
element("login-form").onsubmit = doing(element("login"), () => logIn(element("token").value.trim()));
addEventListener("hashchange", () => location.reload());

const given = takeTokenFromAddress();
if (sessionStorage.session && !given) {
  openDesk();
} else {
  openTab("login");
  if (given) doing(element("login"), () => logIn(given))();
}
