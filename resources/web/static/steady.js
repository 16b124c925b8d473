// A click only ever answers the card that was read. A card that stops waiting keeps its place,
// and a button that the page has just moved takes no click until the person aims at it again.

const SETTLE_MS = 1500;
const LINGER_MS = 60_000;

// Copies into `fresh` each card that it has lost, marked with what became of it.
export function keepGoneCards(fresh) {
  const [list, next] = [document, fresh].map((page) => page.getElementById("items"));
  if (!list || !next) return;
  let previous = null;
  for (const card of list.querySelectorAll(".item")) {
    let kept = fresh.getElementById(card.id);
    if (!kept && !isSpent(card, list)) {
      kept = asGone(card, fresh);
      if (previous) previous.after(kept);
      else next.prepend(kept);
    }
    previous = kept ?? previous;
  }
}

function isSpent(card, list) {
  const hasDraft = card.querySelector("textarea")?.value;
  return Date.now() - card.dataset.gone > LINGER_MS && !list.matches(":hover") && !hasDraft;
}

function asGone(card, fresh) {
  const copy = card.cloneNode(true);
  const outcome = fresh.getElementById(`closed-${card.dataset.id}`)?.dataset.outcome;
  copy.dataset.gone ??= Date.now();
  copy.querySelector(".outcome").textContent = outcome ?? "No longer waits on you";
  for (const control of copy.querySelectorAll("button, input")) control.disabled = true;
  return copy;
}

// For each button that has moved: until when it is unsteady, and whether it slid under the pointer.
const moved = new Map();
let pointer = null;

const isUnder = (box) =>
  pointer !== null && box.left <= pointer.x && pointer.x <= box.right && box.top <= pointer.y && pointer.y <= box.bottom;

function places() {
  const buttons = [...document.querySelectorAll("[data-post]")];
  const meaning = ({ dataset }) => `${dataset.post} ${dataset.names}`;
  return new Map(buttons.map((each) => [each, { does: meaning(each), box: each.getBoundingClientRect() }]));
}

// Every change to the page that the person did not make goes through here.
export function steadily(change) {
  const before = places();
  change();
  for (const [button, { does, box }] of places()) {
    const was = before.get(button);
    const still = was && Math.hypot(was.box.x - box.x, was.box.y - box.y) < 1;
    if (was?.does === does && (still || (isUnder(was.box) && isUnder(box)))) continue;
    moved.set(button, { until: performance.now() + SETTLE_MS, slidUnder: isUnder(box) });
  }
  settle();
}

let timer;

function settle() {
  clearTimeout(timer);
  for (const [button, state] of moved) {
    state.slidUnder &&= isUnder(button.getBoundingClientRect());
    if (!state.slidUnder && performance.now() >= state.until) moved.delete(button);
    button.ariaDisabled = moved.has(button) ? "true" : null;
  }
  if (moved.size) timer = setTimeout(settle, 100);
}

// A key press has no `detail`. It goes to the button with the focus, wherever that has moved.
export const isAimed = (click) => click.detail === 0 || !moved.has(click.target);

document.addEventListener("pointermove", (event) => {
  pointer = event.pointerType === "touch" ? null : { x: event.clientX, y: event.clientY };
  settle();
});
document.documentElement.addEventListener("pointerleave", () => (pointer = null));
