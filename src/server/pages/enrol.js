// Enrolment. The images stay in this page until they are saved, so a restart of the station does not lose them.
import { ask, doing, element, make, qualityText, say, sentence, takeFiles } from "/desk.js";

const section = element("enrol");
let held = []; // of { field, file }, for the form that saves them

function card(title, picture, eye, text = qualityText(eye)) {
  return make("figure", {},
    make("figcaption", {}, make("strong", {}, title), "\n", text),
    make("meter", { max: 100, low: 45, optimum: 100, value: eye.score }),
    picture ? make("img", { src: picture, alt: title }) : "");
}

function hold(images, cards) {
  held = images;
  element("shots").replaceChildren(...cards);
  element("save").hidden = !images.length;
  element("discard").hidden = !cards.length;
  element("add-to-person").hidden = true;
}

function fileOf(dataUrl) {
  return new Blob([Uint8Array.from(atob(dataUrl.split(",")[1]), (letter) => letter.charCodeAt(0))]);
}

const eyeTitle = (side) => ({ left: "Left eye", right: "Right eye" })[side] ?? "Eye";

async function capture() {
  hold([], []); // or, if this one fails, the last person's eyes could be saved under the new name
  say(section, "Capturing. Ask the person to look at the camera.");
  let shots;
  try {
    ({ shots } = await ask("POST", "/v1/capture"));
  } catch (error) {
    const cause = error.code === "offline" ? "The station stopped during the capture." : sentence(error.message);
    return say(section, `${cause} Nothing was saved. Capture again.`, error.code === "cancelled" ? "" : "bad");
  }
  const best = ["right", "left"].map((side) => shots.find((shot) => shot.side === side)).filter(Boolean);
  hold(shots.map((shot) => ({ field: shot.side, file: fileOf(shot.image) })),
    best.map((shot) => card(eyeTitle(shot.side), shot.image, shot)));
  if (best.length === 2) say(section, "Both eyes are captured. Check the name, then save.", "good");
  else say(section, `Only the ${best[0].side} eye was good enough. Save it, or capture again.`, "unsure");
}

async function useFiles(event) {
  const images = [];
  const cards = [];
  for (const file of takeFiles(event.target)) {
    try {
      const quality = await ask("POST", "/v1/quality", { body: file });
      const { overlay } = await ask("POST", "/v1/segment", { query: { overlay: true }, body: file });
      for (const eye of quality.eyes ?? [quality]) cards.push(card(`${eyeTitle(eye.side)} in ${file.name}`, overlay, eye));
      if (quality.acceptable) images.push({ field: "image", file });
    } catch (error) {
      cards.push(card(file.name, null, { score: 0 }, sentence(error.message)));
    }
  }
  hold(images, cards);
  if (images.length) say(section, "Check the name, then save. Only the good eyes are kept.", "good");
  else say(section, "None of these images is good enough to enrol.", "bad");
}

function explain(error, name) {
  if (error.code === "duplicate") return `Not saved: these eyes are already enrolled as ${error.body.enrolled_as.name}.`;
  if (error.code === "name_taken") return `Not saved: ${name} is already enrolled. If this is someone else, change the name.`;
  if (error.code === "offline") return "The station stopped while saving. The capture is still here: save again when it is back.";
  return `Not saved. ${sentence(error.message)}`;
}

async function save(asNewPerson) {
  if (!held.length) return say(section, "Capture the eyes first.", "unsure");
  const name = element("name").value.trim();
  const form = new FormData();
  for (const { field, file } of held) form.append(field, file, "eye");
  try {
    const { person } = await ask("POST", "/v1/enroll", { query: { name, new: asNewPerson }, body: form });
    hold([], []);
    element("name").value = "";
    say(section, `${person.name} is enrolled, with ${person.eyes === 2 ? "both eyes" : "one eye"}.`, "good");
  } catch (error) {
    element("add-to-person").hidden = error.code !== "name_taken";
    say(section, explain(error, name), "bad");
  }
}

element("enrol-capture").onclick = doing(section, capture);
element("enrol-files").onchange = doing(section, useFiles);
element("enrol-form").onsubmit = doing(section, () => save(true));
element("add-to-person").onclick = doing(section, () => save(false));
element("name").oninput = () => (element("add-to-person").hidden = true);
element("discard").onclick = () => {
  hold([], []);
  say(section, "");
};
