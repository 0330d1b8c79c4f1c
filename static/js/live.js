// Keeps a page current during a live study: asks whether the log has moved, and only then fetches the page.
import { drawCharts, removeCharts } from "./charts.js";

const POLL_MS = 2000;
const NO_ACCESS = "Your key no longer works · reload to sign in";
const WHY_LOST = { 401: NO_ACCESS, 403: NO_ACCESS, 404: "This study was deleted" };
let paused = false;
let hasUnsentInput = false;

function show(lost) {
  const button = document.querySelector("[data-pause]");
  if (!button) return;
  button.setAttribute("aria-pressed", paused);
  button.classList.toggle("lost", Boolean(lost));
  const isHeld = hasUnsentInput && !lost;
  const words = paused ? "Paused · resume" : lost || "Live · pause";
  button.querySelector("span").textContent = isHeld ? "Paused while you edit · resume" : words;
}

// Redrawing would shut a menu, or lose what is being typed.
function isInUse() {
  return paused || hasUnsentInput || document.querySelector(":popover-open, .menu[open], dialog[open]") || document.activeElement.matches("input, select, textarea");
}

async function fetched(url) {
  const response = await fetch(url);
  if (!response.ok) throw Object.assign(new Error(response.statusText), { status: response.status });
  return response;
}

function replace(old, replacement) {
  for (const details of old.querySelectorAll("details[id]")) {
    replacement.querySelector(`#${CSS.escape(details.id)}`)?.toggleAttribute("open", details.open);
  }
  const focusable = (root) => [...root.querySelectorAll("a, button, summary")];
  const focused = focusable(old).indexOf(document.activeElement);
  const { scrollLeft } = old;
  removeCharts(old);
  old.replaceWith(replacement);
  replacement.scrollLeft = scrollLeft;
  focusable(replacement)[focused]?.focus({ preventScroll: true });
}

async function refresh() {
  const watched = document.querySelector("[data-watch]");
  const { revision } = await (await fetched(watched.dataset.watch)).json();
  if (String(revision) === watched.dataset.revision || isInUse()) return;
  const fresh = new DOMParser().parseFromString(await (await fetched(location.href)).text(), "text/html");
  if (isInUse()) return;
  for (const old of document.querySelectorAll("[data-live]")) {
    const replacement = fresh.getElementById(old.id);
    if (!replacement) return location.reload();
    replace(old, replacement);
  }
  await drawCharts();
}

export async function watch() {
  if (!document.querySelector("[data-watch]")) return;
  addEventListener("click", ({ target }) => {
    if (!target.closest("[data-pause]")) return;
    paused = !paused && !hasUnsentInput;
    hasUnsentInput = false;
    show(false);
  });
  addEventListener("input", ({ target }) => {
    hasUnsentInput ||= Boolean(target.closest("[data-live] form[method=post]"));
    show(false);
  });
  for (let took = 0; ; ) {
    // A large study is slow to redraw; resting longer leaves the server to its ingest.
    await new Promise((resolve) => setTimeout(resolve, Math.max(POLL_MS, 4 * took)));
    if (paused || document.hidden) continue;
    const started = performance.now();
    await refresh().then(() => show(false), ({ status }) => show(WHY_LOST[status] ?? "No connection · retrying"));
    took = Math.min(performance.now() - started, 10_000);
  }
}
