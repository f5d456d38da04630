// The message box: Enter sends, files are attached, and what is unsent outlasts the page.

const composer = document.getElementById("composer");
const box = composer.elements.text;
const attached = document.getElementById("attached");
const picker = document.getElementById("picker");
const draft = `draft ${composer.elements.c.value}`;
const toEnd = () => scrollTo(0, document.documentElement.scrollHeight);
const uploaded = () => [...attached.querySelectorAll("[data-word]")];

function saveDraft() {
  const files = uploaded().map(({ dataset }) => ({ ...dataset }));
  sessionStorage.setItem(draft, JSON.stringify({ text: box.value, files }));
}

function addChip(file) {
  const chip = attached.appendChild(document.createElement("li"));
  const ariaLabel = `${attached.dataset.remove} ${file.name}`;
  const remove = Object.assign(document.createElement("button"), { type: "button", ariaLabel });
  remove.textContent = "×";
  remove.addEventListener("click", () => {
    chip.remove();
    saveDraft();
  });
  Object.assign(chip.dataset, file);
  chip.append(file.name, remove);
  return chip;
}

// Returns the word by which a message names the file.
async function upload(file) {
  if (file.size > attached.dataset.most) throw new RangeError(attached.dataset.tooLarge);
  const headers = { "X-CSRF-Token": composer.elements._csrf_token.value };
  const place = `/chat/files?${new URLSearchParams({ name: file.name })}`;
  const answer = await fetch(place, { method: "PUT", headers, body: file });
  const text = await answer.text();
  if (answer.ok) return text;
  const page = new DOMParser().parseFromString(text, "text/html");
  throw new RangeError(page.getElementById("error")?.textContent ?? attached.dataset.failed);
}

async function attach(file) {
  const chip = addChip({ name: file.name });
  chip.ariaBusy = "true";
  try {
    chip.dataset.word = await upload(file);
    saveDraft();
  } catch (error) {
    const why = error instanceof RangeError ? error.message : attached.dataset.failed;
    chip.firstChild.after(`: ${why}`);
    Object.assign(chip, { className: "fault", role: "alert" });
    sendWhenReady = false;
  }
  chip.ariaBusy = null;
  if (sendWhenReady) composer.requestSubmit();
}

function attachAll(event, files) {
  if (!files.length) return;
  event.preventDefault();
  [...files].forEach(attach);
}

let sendWhenReady = false;
composer.addEventListener("submit", (event) => {
  sendWhenReady = attached.querySelector("[aria-busy]") !== null;
  if (sendWhenReady || !(box.value.trim() || uploaded().length)) event.preventDefault();
});

let sent;
composer.addEventListener("formdata", ({ formData }) => {
  sent = { text: box.value, chips: [...attached.children] };
  formData.set("files", uploaded().map(({ dataset }) => dataset.word).join(" "));
});

// The form is reset once the message is on disk. What was typed meanwhile stays.
composer.addEventListener("reset", (event) => {
  event.preventDefault();
  if (box.value.startsWith(sent.text)) box.value = box.value.slice(sent.text.length);
  for (const chip of sent.chips) chip.remove();
  saveDraft();
  toEnd();
});

box.addEventListener("input", saveDraft);
box.addEventListener("keydown", (event) => {
  // Enter also picks a word in a Chinese input method, where Safari reports key 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  composer.requestSubmit();
});
box.addEventListener("paste", (event) => {
  // A copied table or paragraph often comes with a picture of itself.
  if (!event.clipboardData.types.includes("text/plain")) attachAll(event, event.clipboardData.files);
});
addEventListener("dragover", (event) => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
});
addEventListener("drop", (event) => attachAll(event, event.dataTransfer.files));
picker.addEventListener("change", (event) => {
  attachAll(event, picker.files);
  picker.value = "";
});
Object.assign(document.getElementById("attach"), { hidden: false, onclick: () => picker.click() });

const kept = JSON.parse(sessionStorage.getItem(draft));
box.value ||= kept?.text ?? "";
kept?.files.forEach(addChip);
if (!location.hash) toEnd();
