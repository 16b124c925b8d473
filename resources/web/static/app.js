// The server renders every page. This keeps it current.

// A static import would leave out the token.
const load = (name) => import(`./${name}.js${new URL(import.meta.url).search}`);
const [
  { onNewToken, query, setQuery, withToken },
  { answer, toast },
  { morph },
  { isAimed, keepGoneCards, steadily },
] = await Promise.all(["address", "answers", "morph", "steady", "graph"].map(load));

const RETRY_MS = 1000;
const byId = (id) => document.getElementById(id);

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
      const response = await fetch(withToken(location.href));
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (!page.getElementById("main")) return;
      document.title = page.title;
      keepGoneCards(page);
      steadily(() => ["places", "main"].forEach((id) => morph(byId(id), page.getElementById(id))));
      pinChange();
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

// From now on the address names the change that is being read, so no update can swap it for another.
function pinChange() {
  const commits = [...document.querySelectorAll("[data-held]")].map((each) => each.dataset.held);
  if (commits.length && !query().has("read")) setQuery("read", commits.join(","));
}

function ask(name, value) {
  setQuery(name, value);
  byId("main").setAttribute("aria-busy", "true");
  refresh();
}

function show(state, label, notice = "") {
  byId("connection").dataset.state = state;
  byId("connection").textContent = label;
  if (byId("notice").textContent === notice) return;
  steadily(() => Object.assign(byId("notice"), { textContent: notice, hidden: !notice }));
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

document.addEventListener("click", (click) => {
  const { target } = click;
  // The second half of a double click is no answer.
  if (target.matches("[data-post]") && click.detail < 2) {
    if (isAimed(click)) answer(target, withToken(target.dataset.post));
    else toast("The page has just moved, so nothing was sent. Read the card, then point at its button again.");
  }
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

document.addEventListener("visibilitychange", listen);
onNewToken(listen);
pinChange();
listen();
