// Keeps a page current. The server says when something changed; the page is fetched again,
// and only the nodes that differ are touched, so focus, selection and scroll stay put.

const source = document.body.dataset.source;
const refusal = document.getElementById("error");
const ARMING_MS = 700;
const CLOCK_MS = 30_000;

function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("[data-keep], textarea, select, input:not([type=hidden])")) return;
  if (old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (name === "open") continue; // What is unfolded is the reader's choice.
    const value = fresh.getAttribute(name);
    if (value === null) old.removeAttribute(name);
    else if (value !== old.getAttribute(name)) old.setAttribute(name, value);
  }
  morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const keyOf = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  // Moving a node takes its focus away, so the others move around the one that has it.
  const focused = pairs.find(([kept]) => kept?.contains(document.activeElement))?.[0];
  let last = null;
  for (const [kept, node] of pairs) {
    const next = kept ?? node;
    const place = last ? last.nextSibling : old.firstChild;
    if (next !== place && next !== focused) old.insertBefore(next, place);
    if (kept) morph(kept, node);
    last = next;
  }
}

// A question that has just appeared cannot be answered by a click meant for something else.
const armed = new WeakSet();
function armQuestions() {
  for (const question of document.querySelectorAll("[data-question]")) {
    if (armed.has(question)) continue;
    armed.add(question);
    question.inert = true;
    setTimeout(() => (question.inert = false), ARMING_MS);
  }
}

function show(page) {
  const main = document.querySelector("main");
  const freshMain = page.querySelector("main");
  const root = document.documentElement;
  const following = "follow" in main.dataset && root.scrollHeight - scrollY - innerHeight < 60;
  document.title = page.title;
  morph(document.querySelector(".top"), page.querySelector(".top"));
  if (!("pinned" in main.dataset)) {
    if (refusal && !page.getElementById("error")) freshMain.prepend(refusal.cloneNode(true));
    morphChildren(main, freshMain);
    armQuestions();
  } else if (main.dataset.pinned !== freshMain.dataset.pinned) {
    // What a person is judging is never replaced. They are told, and load the new one themselves.
    document.getElementById("outdated").hidden = false;
    for (const button of main.querySelectorAll("button")) button.disabled = true;
  }
  if (following) scrollTo(0, root.scrollHeight);
}

let loading = false;
let stale = false;
async function refresh() {
  stale = true;
  if (loading) return;
  loading = true;
  try {
    while (stale) {
      stale = false;
      const answer = await fetch(source, { headers: { Accept: "text/html" } });
      const page = new DOMParser().parseFromString(await answer.text(), "text/html");
      const usable = answer.status < 500 && page.querySelector(".top") !== null;
      if (usable) show(page);
      document.getElementById("signed-out").hidden = answer.status !== 401;
      setOffline(!usable && answer.status !== 401);
    }
  } catch {
    setOffline(true);
  } finally {
    loading = false;
  }
}

function setOffline(offline) {
  document.getElementById("offline").hidden = !offline;
}

// A browser allows few connections to one host, so a hidden tab gives its own up.
let events = null;
function listen() {
  events?.close();
  if (document.hidden) return;
  events = new EventSource(document.body.dataset.events);
  events.onmessage = refresh;
  events.onerror = refresh;
}

if (source) {
  listen();
  document.addEventListener("visibilitychange", listen);
  setInterval(() => {
    if (events?.readyState === EventSource.CLOSED) listen();
    else if (!document.hidden) refresh(); // "5 minutes ago" ages with no change in the store.
  }, CLOCK_MS);
}
armQuestions();
