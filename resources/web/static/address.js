// The token is kept out of the address bar and out of links, so that either is safe to copy.

export const query = () => new URLSearchParams(location.search);

export function setQuery(name, value) {
  const url = new URL(location.href);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  history.replaceState(null, "", url);
}

let token = new URL(import.meta.url).searchParams.get("token");

export function withToken(href) {
  const url = new URL(href, location.href);
  url.searchParams.set("token", token);
  return url.href;
}

try {
  // For locked.js. Unlike a cookie, this is kept from every other port.
  localStorage.setItem("token", token);
  setQuery("token", "");
  if (sessionStorage.getItem("returning")) scrollTo(0, sessionStorage.getItem(location.href));
  sessionStorage.removeItem("returning");
  addEventListener("pagehide", () => sessionStorage.setItem(location.href, scrollY));
} catch {
  // With storage turned off, only the address can carry the token over a reload.
}

// Each launch has a new token. The page that it opens passes it to older pages of the same origin.
const launches = new BroadcastChannel("token");
launches.postMessage(token);

export function onNewToken(callback) {
  launches.onmessage = ({ data }) => {
    if (data === token) return;
    token = data;
    callback();
  };
}

document.addEventListener("click", (event) => {
  const href = event.target.closest("a[href]")?.getAttribute("href");
  const elsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!href || href.startsWith("#") || elsewhere) return;
  if (new URL(href, location.href).origin !== location.origin) return;
  event.preventDefault();
  location.assign(withToken(href));
});
