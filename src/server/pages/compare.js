// Two uploaded images, side by side, and whether they show the same iris.
import { ask, doing, element, qualityText, say, sentence, takeFiles } from "/desk.js";

const section = element("compare");
const chosen = new FormData();

async function describe(figure, file) {
  const picture = figure.querySelector("img");
  let text;
  picture.hidden = true;
  try {
    picture.src = (await ask("POST", "/v1/segment", { query: { overlay: true }, body: file })).overlay;
    picture.hidden = false;
    text = qualityText(await ask("POST", "/v1/quality", { body: file }));
  } catch (error) {
    text = sentence(error.message);
  }
  figure.querySelector("figcaption").textContent = `${file.name}\n${text}`;
}

async function compare() {
  const result = await ask("POST", "/v1/compare", { body: chosen });
  if (result.decision === "undecided") return say(section, `Undecided. ${sentence(result.reason.message)}`, "unsure");
  const same = result.decision === "match";
  say(section,
    `${same ? "The same iris" : "Different irises"}. The distance is ${result.distance.toFixed(3)}, and up to ` +
      `${result.threshold.toFixed(3)} is a match. ${Math.round(100 * result.overlap)}% of the iris shows in both.`,
    same ? "good" : "bad");
}

for (const field of ["a", "b"]) {
  element(`image-${field}`).onchange = doing(section, async ({ target }) => {
    const [file] = takeFiles(target);
    if (!file) return;
    chosen.set(field, file);
    say(section, "Choose the other image.");
    await describe(target.closest("figure"), file);
    if (chosen.has("a") && chosen.has("b")) await compare();
  });
}
