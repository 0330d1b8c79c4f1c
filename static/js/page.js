// Small behaviors that every page shares.
import { drawCharts } from "./charts.js";
import "./confirm.js";
import { watch } from "./live.js";

addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
  target.closest("[data-dismiss]")?.parentElement.remove();
  const copy = target.closest("[data-copy]");
  if (!copy) return;
  const code = document.getElementById(copy.dataset.copy);
  try {
    await navigator.clipboard.writeText(code.textContent);
    copy.textContent = "Copied";
  } catch {
    // Plain HTTP has no clipboard; a selection leaves one keystroke to do.
    getSelection().selectAllChildren(code);
  }
});

addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector(".menu[open]");
  if (key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});

addEventListener("input", ({ target }) => {
  if (!target.matches("[data-narrow]")) return;
  for (const option of target.parentElement.querySelectorAll(".options > *")) {
    option.hidden = !option.textContent.toLowerCase().includes(target.value.toLowerCase());
  }
});

// Blank fields would only clutter the URL.
addEventListener("formdata", ({ target, formData }) => {
  if (target.method !== "get") return;
  const filled = [...formData].filter(([, value]) => value !== "");
  for (const name of new Set(formData.keys())) formData.delete(name);
  for (const [name, value] of filled) formData.append(name, value);
}, true);

// The URL alone says what is chosen. After Back, a browser would put back the choice that was just undone.
addEventListener("input", ({ target: { form } }) => form?.method === "get" && form.setAttribute("autocomplete", "off"));
addEventListener("pageshow", ({ persisted }) => {
  for (const form of persisted ? document.querySelectorAll("form[method=get]") : []) form.reset();
});

for (const current of document.querySelectorAll(":is(.side, .tabs) [aria-current]")) current.scrollIntoView({ block: "nearest", inline: "center" });
if (location.hash) document.getElementById(location.hash.slice(1))?.closest("details")?.setAttribute("open", "");
drawCharts();
watch();
