// Comforts for the forms, which work without them.

import { post } from "./submit.js";

const byId = (id) => document.getElementById(id);
const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

// Names differ where clocks do not, so the clocks are compared: now, and in the other season.
function isForeign(zone) {
  const clock = (at, timeZone) => new Date(at).toLocaleString("en", { timeZone });
  try {
    return [Date.now(), Date.now() + 182 * 864e5].some((at) => clock(at, zone) !== clock(at));
  } catch {
    return false; // This browser does not know the zone.
  }
}

if (byId("zone") && isForeign(byId("zone").dataset.zone)) {
  const { words, zone } = byId("zone").dataset;
  byId("zone").textContent = words.replace("{zone}", zone).replace("{own}", ownZone);
  byId("zone").hidden = false;
}

function offerOwnZone() {
  const button = byId("own-zone");
  const zone = byId("preview").querySelector("[data-zone]")?.dataset.zone;
  button.textContent = button.dataset.words.replace("{zone}", ownZone);
  button.hidden = !zone || !isForeign(zone) || byId("tz").value === ownZone;
}
if (byId("own-zone")) offerOwnZone();

let previews = 0;
async function preview(form) {
  const mine = ++previews;
  await new Promise((resume) => setTimeout(resume, 120));
  if (mine !== previews) return;
  const names = byId("preview").dataset.fields.split(" ").flatMap((name) => [name, `was-${name}`]);
  const wanted = [...new FormData(form)].filter(([name]) => [...names, "job", "restart"].includes(name));
  const answer = await fetch(`/schedule?${new URLSearchParams(wanted)}`).catch(() => null);
  const html = answer?.ok ? await answer.text() : ""; // No times are better than old ones.
  if (mine !== previews) return;
  byId("preview").innerHTML = html;
  offerOwnZone();
}

let peeks = 0;
async function peek(button) {
  const mine = ++peeks;
  byId("peeked").textContent = button.dataset.waiting;
  const body = new URLSearchParams(new FormData(button.form ?? undefined));
  body.delete("_key");
  const { answer, page } = await post(button.dataset.peek, body).catch(() => ({}));
  if (mine !== peeks) return;
  const fault = page?.getElementById("error")?.textContent ?? byId("notice").dataset.down;
  byId("peeked").replaceChildren(...(answer?.ok ? page.body.childNodes : [fault]));
}

async function copy(button) {
  const text = byId(button.dataset.copy);
  getSelection().selectAllChildren(text); // Over plain HTTP, a page is given no clipboard.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(text.textContent);
  button.textContent = button.dataset.copied;
}

document.addEventListener("input", ({ target }) => {
  const names = byId("preview")?.dataset.fields.split(" ") ?? [];
  if ([...names, "restart"].includes(target.name)) preview(target.form);
});

// Only when a field is left, so that no half-typed address is visited.
document.addEventListener("change", ({ target: { name, form } }) => {
  if (!["watch", "select", "match", "lead", "workdir"].includes(name)) return;
  if (form.elements.watch?.value.trim()) peek(form.querySelector("[data-peek]"));
});

document.addEventListener("click", ({ target }) => {
  if (target.dataset.peek) peek(target);
  if (target.dataset.copy) copy(target);
  if (target.id === "own-zone") {
    byId("tz").value = ownZone;
    preview(target.form);
  }
});

// A note outlasts loading the review's next version.
if (byId("outdated") && byId("reason")) {
  const key = `note ${location.pathname}`;
  byId("reason").value ||= sessionStorage.getItem(key) ?? "";
  sessionStorage.removeItem(key);
  byId("outdated").addEventListener("click", () => sessionStorage.setItem(key, byId("reason").value));
}
