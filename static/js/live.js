// Keeps a page current during a live study: asks whether the log has moved, and only then fetches the page.
import { drawCharts, removeCharts } from "./charts.js";

const POLL_MS = 2000;
const button = document.querySelector("[data-pause]");
let paused = false;

function show(lost) {
  if (!button) return;
  button.setAttribute("aria-pressed", paused);
  button.classList.toggle("lost", lost);
  button.querySelector("span").textContent = paused ? "Paused · resume" : lost ? "No connection · retrying" : "Live · pause";
}

async function fetched(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

async function refresh() {
  const watched = document.querySelector("[data-watch]");
  const { revision } = await (await fetched(watched.dataset.watch)).json();
  if (String(revision) === watched.dataset.revision) return;
  if ("reload" in watched.dataset) return location.reload();
  const fresh = new DOMParser().parseFromString(await (await fetched(location.href)).text(), "text/html");
  if (paused || document.querySelector(":popover-open")) return;
  for (const old of document.querySelectorAll("[data-live]")) {
    const replacement = fresh.getElementById(old.id);
    if (!replacement) return location.reload();
    for (const { id } of old.querySelectorAll("details[open][id]")) fresh.getElementById(id)?.setAttribute("open", "");
    const focusable = (root) => [...root.querySelectorAll("a, button, summary")];
    const focused = focusable(old).indexOf(document.activeElement);
    removeCharts(old);
    old.replaceWith(replacement);
    focusable(replacement)[focused]?.focus({ preventScroll: true });
  }
  await drawCharts();
}

export async function watch() {
  if (!document.querySelector("[data-watch]")) return;
  button?.addEventListener("click", () => {
    paused = !paused;
    show(false);
  });
  for (let took = 0; ; ) {
    // A large study is slow to redraw; resting longer leaves the server to its ingest.
    await new Promise((resolve) => setTimeout(resolve, Math.max(POLL_MS, 4 * took)));
    if (paused || document.hidden) continue;
    const started = performance.now();
    await refresh().then(() => show(false), () => show(true));
    took = Math.min(performance.now() - started, 10_000);
  }
}
