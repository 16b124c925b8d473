// Sends a person's answers, and says what came of each.

let toastTimer;

export function toast(text) {
  const line = document.getElementById("toast");
  line.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (line.textContent = ""), Math.max(8000, text.length * 100));
}

const sending = new WeakSet();
// A draft keeps its name until it is known to have arrived, so a second try is stored once.
const drafts = new WeakMap();

export async function answer(button, url) {
  const controls = button.closest(".controls");
  // The next update may give the button other words.
  const { names, done } = button.dataset;
  if (sending.has(controls)) return;
  sending.add(controls);
  if (!drafts.has(controls)) drafts.set(controls, crypto.randomUUID());
  const field = controls.querySelector("[name=text]");
  const always = controls.querySelector("[name=always]")?.checked;
  const body = { ...JSON.parse(names ?? "{}"), text: field?.value, always, draft: drafts.get(controls) };
  try {
    const response = await fetch(url, { method: "POST", body: JSON.stringify(body) });
    const outcome = await response.json();
    toast(outcome.ok ? [done, ...(outcome.notes ?? [])].join("\n") : outcome.error.message);
    if (!outcome.ok) return;
    drafts.delete(controls);
    if (field && field.value === body.text) field.value = "";
  } catch {
    toast("The server did not answer, so this may not have been sent. It is safe to send it again.");
  } finally {
    sending.delete(controls);
  }
}
