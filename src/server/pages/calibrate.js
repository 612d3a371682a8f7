// Calibration: measures at known distances, and the working range that they give.
import { ask, doing, element, make, say, takeFiles } from "/desk.js";

const MEASURES = { iris_radius: 0, snr: 1, height_to_width: 2 }; // with the decimals to show
const NO_IRIS = { metrics: {} }; // counts as zero on every measure: at that distance the station failed

const section = element("calibrate");
const table = section.querySelector("table");
let points = [];

function resultRow(first, figures, limits = {}) {
  const cells = Object.entries(MEASURES).map(([name, decimals]) => {
    const short = figures[name] < limits[name];
    return make("td", { className: short ? "short" : "" }, figures[name].toFixed(decimals), short ? " (too low)" : "");
  });
  return make("tr", {}, make("td", {}, first), ...cells);
}

// The radius falls as one over the distance, so the nearest row gives it at any other.
function radiusAt(distance, medians) {
  const gap = (row) => Math.abs(row.distance_cm - distance);
  const row = medians.filter((row) => row.iris_radius).sort((a, b) => gap(a) - gap(b))[0];
  return Math.floor((row.iris_radius * row.distance_cm) / distance);
}

async function add(eyes) {
  const distance_cm = element("distance").valueAsNumber;
  for (const { metrics } of eyes.length ? eyes : [NO_IRIS]) {
    points.push({ distance_cm, ...Object.fromEntries(Object.keys(MEASURES).map((name) => [name, metrics[name] ?? 0])) });
  }
  if (points.every((point) => point.distance_cm === distance_cm)) {
    return say(section, `${eyes.length ? "Measured" : "No iris was seen"} at ${distance_cm} cm. Now try another distance.`);
  }
  const { medians, limits, nearest_cm, farthest_cm, focus_cm } = await ask("POST", "/v1/calibrate", { body: JSON.stringify(points) });
  table.tBodies[0].replaceChildren(...medians.map((row) => resultRow(row.distance_cm, row, limits)), resultRow("At least", limits));
  table.hidden = false;
  if (focus_cm === null) return say(section, "No stretch of these distances meets all three limits.", "unsure");
  const least = Math.max(radiusAt(farthest_cm, medians), limits.iris_radius);
  const most = Math.max(radiusAt(nearest_cm, medians), least);
  say(section,
    `The station works from ${Math.round(nearest_cm)} to ${Math.round(farthest_cm)} cm. Focus at ${Math.round(focus_cm)} cm, ` +
      `and start it with:\n--least-radius ${least} --most-radius ${most}`,
    "good");
}

async function eyesIn(file) {
  try {
    const quality = await ask("POST", "/v1/quality", { body: file });
    return quality.eyes ?? [quality];
  } catch (error) {
    if (error.status === 422) return [NO_IRIS];
    throw new Error(`${file.name}: ${error.message}`);
  }
}

element("measure-form").onsubmit = doing(section, async () => {
  say(section, "Measuring. Ask the person to look at the camera, and hold still.");
  await add((await ask("POST", "/v1/capture", { query: { for: "calibration" } })).shots);
});

element("measure-files").onchange = doing(section, async ({ target }) => {
  const files = takeFiles(target);
  if (files.length && element("distance").reportValidity()) await add((await Promise.all(files.map(eyesIn))).flat());
});

element("start-over").onclick = () => {
  points = [];
  table.hidden = true;
  say(section, "");
};
