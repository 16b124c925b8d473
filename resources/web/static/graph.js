// A task's branch: all that it follows, and all that follows it.
function highlight({ target }) {
  const graph = document.getElementById("graph");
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
const canvas = document.getElementById("canvas");
if (first) canvas.scrollLeft = first.x + (first.width - canvas.clientWidth) / 2;

document.addEventListener("pointerover", highlight);
document.addEventListener("focusin", highlight);
