// The server renders every page. This keeps it current, and sends answers.

const RETRY_MS = 1000;
const byId = (id) => document.getElementById(id);
const query = () => new URLSearchParams(location.search);
const withToken = (path) => `${path}?token=${encodeURIComponent(query().get("token"))}`;

function setQuery(name, value) {
  const changed = query();
  if (value) changed.set(name, value);
  else changed.delete(name);
  history.replaceState(null, "", `?${changed}${location.hash}`);
}

// Changes `old` to match `fresh` in place, so that focus, typed text and open details survive.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  for (const { name } of [...old.attributes]) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const keyed = new Map();
  for (const child of [...old.children].filter((each) => each.id)) {
    if (wanted.has(child.id)) keyed.set(child.id, child);
    else child.remove();
  }
  let place = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    // Spare nodes before a keyed one go, since moving the keyed one would take its focus.
    while (keyed.has(child.id) && place && !place.id) place = removed(place);
    const fits = place && !place.id && !child.id && place.nodeName === child.nodeName;
    const match = keyed.get(child.id) ?? (fits ? place : null);
    keyed.delete(child.id);
    if (match && match === place) place = place.nextSibling;
    else old.insertBefore(match ?? child, place);
    if (match) morph(match, child);
  }
  while (place) place = removed(place);
}

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

let loading = false;
let stale = false;

// One request at a time. Whatever changes meanwhile costs one more.
async function refresh() {
  stale = true;
  if (loading) return;
  loading = true;
  try {
    while (stale) {
      stale = false;
      const response = await fetch(location.href);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (!page.getElementById("main")) return;
      document.title = page.title;
      for (const id of ["places", "main"]) morph(byId(id), page.getElementById(id));
      const slider = document.querySelector("input[type=range]");
      if (slider && !stale) slider.value = slider.defaultValue;
    }
  } catch {
    // The event stream has broken too, and says so.
  } finally {
    loading = false;
    byId("main").removeAttribute("aria-busy");
  }
}

function ask(name, value) {
  setQuery(name, value);
  byId("main").setAttribute("aria-busy", "true");
  refresh();
}

function show(state, label, notice = "") {
  byId("connection").dataset.state = state;
  byId("connection").textContent = label;
  if (byId("notice").textContent !== notice) byId("notice").textContent = notice;
  byId("notice").hidden = !notice;
}

let stream;

function listen() {
  stream?.close();
  // A browser allows six connections to one server, so only pages in view hold one.
  if (document.hidden) return;
  const own = (stream = new EventSource(withToken("/events")));
  let greeted = false;
  own.addEventListener("change", () => {
    show("live", "Live");
    if (!greeted || !query().has("at")) refresh();
    greeted = true;
  });
  own.onerror = async () => {
    own.close();
    const status = await fetch(withToken("/api/health")).then((r) => r.status, () => 0);
    if (stream !== own) return;
    const fix = status === 403 ? "Open the new URL that it printed" : "Run pdx ui again";
    const cause = status === 403 ? "The server has restarted" : "The server has stopped";
    show("lost", "Disconnected", `${cause}, so this page may be out of date. ${fix}, and this page will catch up.`);
    setTimeout(() => stream === own && listen(), RETRY_MS);
  };
}

// Each launch has a new token. The page that it opens passes it to older pages of the same origin.
const launches = new BroadcastChannel("token");
launches.onmessage = ({ data }) => {
  if (data === query().get("token")) return;
  setQuery("token", data);
  listen();
};
launches.postMessage(query().get("token"));
document.addEventListener("visibilitychange", listen);
listen();

let toastTimer;

function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 6000);
}

async function answer(button) {
  const controls = button.closest(".controls");
  const text = controls.querySelector("[name=text]");
  const always = controls.querySelector("[name=always]")?.checked;
  button.disabled = true;
  try {
    const body = JSON.stringify({ text: text.value, always });
    const response = await fetch(withToken(button.dataset.post), { method: "POST", body });
    const outcome = await response.json();
    toast(outcome.ok ? button.dataset.done : outcome.error.message);
    if (outcome.ok) text.value = "";
  } catch {
    toast("The server did not answer, so this may not have been sent.");
  } finally {
    button.disabled = false;
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-post]")) answer(target);
  if (target.matches("[data-at]")) ask("at", target.dataset.at);
  if (target.matches("[data-copy]")) {
    navigator.clipboard.writeText(target.textContent).then(
      () => toast("Copied."),
      () => toast("The browser did not allow the copy."),
    );
  }
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-query]")) return;
  // The slider's last stop is now.
  const now = target.type === "range" && target.value === target.max;
  ask(target.name, now ? "" : target.value);
});

// A task's branch: all that it follows, and all that follows it.
function highlight({ target }) {
  const graph = byId("graph");
  if (!graph) return;
  const start = target.closest?.(".node")?.dataset.task;
  const edges = [...graph.querySelectorAll(".edge")];
  const branch = new Set();
  for (const [near, far] of start ? [["from", "to"], ["to", "from"]] : []) {
    const onward = Map.groupBy(edges, (edge) => edge.dataset[near]);
    const reached = new Set([start]);
    for (const task of reached) {
      branch.add(task);
      for (const edge of onward.get(task) ?? []) reached.add(edge.dataset[far]);
    }
  }
  const outside = (...tasks) => Boolean(start) && !tasks.every((task) => branch.has(task));
  for (const edge of edges) edge.classList.toggle("aside", outside(edge.dataset.from, edge.dataset.to));
  for (const node of graph.querySelectorAll(".node")) node.classList.toggle("aside", outside(node.dataset.task));
}

// A drawing wider than its frame opens on its first task.
const first = document.querySelector(".node")?.getBBox();
if (first) byId("canvas").scrollLeft = first.x + (first.width - byId("canvas").clientWidth) / 2;

document.addEventListener("pointerover", highlight);
document.addEventListener("focusin", highlight);
