// Sends every form without leaving the page, so that what is typed outlasts a refusal or a server
// that is down. After success it goes where the server says, unless the form has `data-stay`.

const notice = document.getElementById("notice");
const sending = new WeakSet();
const csrfOf = (page) => page.querySelector("meta[name=csrf]")?.content;
let csrf = csrfOf(document);

// A form that got no answer keeps its key, so sending it again cannot do it twice.
const keys = new WeakMap();

export async function post(place, body) {
  body.set("_csrf_token", csrf);
  const answer = await fetch(place, { method: "POST", body });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  document.getElementById("signed-out").hidden = answer.status !== 401;
  if (answer.status !== 403 || (csrfOf(page) ?? csrf) === csrf) return { answer, page };
  csrf = csrfOf(page); // The person has signed in again, with another token.
  return post(place, body);
}

function send(form, button) {
  if (!keys.has(form)) keys.set(form, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const body = new URLSearchParams(new FormData(form, button));
  body.set("_key", keys.get(form));
  // A field called "action" hides the form's own property.
  return post(button?.getAttribute("formaction") ?? form.getAttribute("action"), body);
}

function tell(words) {
  notice.querySelector("p").textContent = words;
  notice.showPopover();
}

// A refusal may come with a further question, such as whether to share a folder.
function withNewFields(form, page) {
  const action = form.getAttribute("action");
  const fresh = [...page.forms].find((f) => f.id === form.id && f.getAttribute("action") === action);
  if (!fresh || [...fresh.elements].every(({ name }) => !name || form.elements[name])) return form;
  for (const field of fresh.querySelectorAll("textarea, input:not([type])")) {
    field.value = form.elements[field.name]?.value ?? field.value;
  }
  form.replaceWith(fresh);
  return fresh;
}

function showRefusal(form, error) {
  const field = form.elements[error.dataset.field] ?? form.querySelector("[data-sole]");
  // A live page would redraw a message inside it away.
  if (!field || document.body.dataset.source) tell(error.textContent);
  else {
    const words = { id: "fault-of-field", className: "fault lines", role: "alert" };
    field.after(Object.assign(document.createElement("p"), words, { textContent: error.textContent }));
  }
  if (!field) return;
  field.ariaInvalid = "true";
  field.closest("details")?.setAttribute("open", "");
  field.focus();
  field.scrollIntoView({ block: "center" });
}

function clearRefusal() {
  notice.hidePopover();
  for (const old of document.querySelectorAll("#error, #fault-of-field")) old.remove();
  for (const field of document.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
}

// Returns whether the page is being left.
async function submit(form, button) {
  const { answer, page } = await send(form, button).catch(() => ({}));
  const error = page?.getElementById("error");
  if (answer?.status === 401) return false;
  if (!answer || !(answer.ok || error)) {
    tell(notice.dataset.down); // A proxy answers for a server that is down.
    return false;
  }
  keys.delete(form);
  if (answer.redirected && !("stay" in form.dataset)) {
    location.assign(answer.url);
    return true;
  }
  if (answer.ok) {
    form.reset();
    form.closest("details.confirm")?.removeAttribute("open");
  } else {
    form = withNewFields(form, page);
    clearRefusal();
    showRefusal(form, error);
  }
  return false;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || !form.elements._key) return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  form.ariaBusy = "true";
  clearRefusal();
  if (await submit(form, event.submitter)) {
    await new Promise((back) => addEventListener("pageshow", back, { once: true }));
  }
  sending.delete(form);
  form.ariaBusy = null;
});
