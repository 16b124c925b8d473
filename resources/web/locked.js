const url = new URL(location.href);
const refused = url.searchParams.get("token");
const button = document.getElementById("open");
url.searchParams.delete("token");
history.replaceState(null, "", url);

function offer(token) {
  if (!token || token === refused) return;
  url.searchParams.set("token", token);
  button.onclick = () => location.replace(url);
  document.body.className = "known";
  if (!("byItself" in button.dataset)) return;
  document.body.hidden = true;
  button.click();
}

new BroadcastChannel("token").onmessage = ({ data }) => offer(data);
if (performance.getEntriesByType("navigation")[0]?.type !== "navigate") sessionStorage.setItem("returning", "yes");
offer(localStorage.getItem("token"));
