// The list of people, and the audit log.
import { ask, doing, element, make, say, tableRow, timeText } from "/desk.js";

const KINDS = {
  enroll: "Enrolled",
  duplicate: "Enrolment under another name refused",
  identify: "Recognised",
  verify: "Verified",
  reject: "Verification failed",
  delete: "Deleted",
  export: "Exported",
  import: "Imported",
  reencode: "Templates made afresh",
  rotate_key: "Key changed",
  add_station: "Station added",
  remove_station: "Station removed",
};

// `fetchPage` takes a place, or nothing for the start, and gives the rows there and the next place.
async function fill(section, fetchPage, place) {
  const { rows, next } = await fetchPage(place);
  const body = section.querySelector("tbody");
  if (!place) body.replaceChildren();
  body.append(...rows);
  Object.assign(section.querySelector(".more"), { hidden: !next, onclick: doing(section, () => fill(section, fetchPage, next)) });
}

function personRow(person) {
  const section = element("people");
  const button = make("button", { className: "danger", ariaLabel: `Delete ${person.name}` }, "Delete");
  const row = tableRow(person.name, person.id, person.eyes, timeText(person.enrolled), button);
  button.onclick = doing(section, async () => {
    if (!confirm(`Delete ${person.name}? Their eyes are erased, and this cannot be undone.`)) return;
    await ask("DELETE", "/v1/people", { query: { id: person.id } });
    row.remove();
    say(section, `${person.name} is deleted.`, "good");
  });
  return row;
}

export const showPeople = doing(element("people"), () => {
  const containing = element("containing").value.trim() || undefined;
  return fill(element("people"), async (after) => {
    const { people, next, enrolled } = await ask("GET", "/v1/people", { query: { containing, after } });
    const nobody = containing && !after && !people.length ? "Nobody has such a name. " : "";
    say(element("people"), `${nobody}People enrolled: ${enrolled.toLocaleString()}.`);
    return { rows: people.map(personRow), next };
  });
});

function eventRow(event) {
  const who = event.name ?? (event.person ? `No. ${event.person} (deleted)` : "");
  return tableRow(timeText(event.time), KINDS[event.kind] ?? event.kind, who, event.station);
}

export const showAudit = doing(element("audit"), () =>
  fill(element("audit"), async (before) => {
    const { events, next } = await ask("GET", "/v1/audit", { query: { before } });
    say(element("audit"), before || events.length ? "" : "Nothing has happened yet.");
    return { rows: events.map(eventRow), next };
  }));

element("find-form").onsubmit = showPeople;
