// Sends the chosen files again for each step, so that the server never has to keep them.
import { watchProgress } from "./progress.js";

const form = document.getElementById("upload");
const preview = () => document.getElementById("preview");
let latest = 0, chosen = "";

async function send(action) {
  const body = new FormData(form), turn = ++latest;
  body.set("action", action);
  form.ariaBusy = "true";
  watchProgress(() => form.ariaBusy === "true", "Working");
  // A choice that was made while the files are being stored would not count.
  preview().inert = action === "store";
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    if (!response.ok) throw new Error((await response.json()).message);
    if (response.headers.has("Content-Disposition")) {
      const download = response.headers.get("Content-Disposition").split('"')[1];
      Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download }).click();
    } else {
      const html = await response.text();
      if (turn === latest) show(new DOMParser().parseFromString(html, "text/html"), action);
    }
  } catch ({ message }) {
    document.getElementById("failure")?.remove();
    const textContent = `The upload failed: ${message}. If the file has changed, choose it again.`;
    preview().prepend(Object.assign(document.createElement("p"), { id: "failure", className: "notice bad submit", role: "alert", textContent }));
    document.getElementById("failure").scrollIntoView({ block: "nearest" });
  } finally {
    preview().inert = false;
    if (turn === latest) form.ariaBusy = "false";
  }
}

// The control that is in use keeps its focus, and whatever has been typed in it since.
function show(fresh, action) {
  const active = document.activeElement, alike = () => [...document.getElementsByName(active.name)];
  const place = preview().contains(active) && active.name ? alike().indexOf(active) : -1;
  const old = preview();
  // Removing a field that is being edited counts as a change, which must not be sent again.
  old.addEventListener("change", (event) => event.stopPropagation());
  old.replaceWith(fresh.getElementById("preview"));
  const twin = alike()[place];
  if (twin?.type === "text") twin.value = active.value;
  twin?.focus();
  document.getElementById("imports").replaceWith(fresh.getElementById("imports"));
  document.getElementById("side").replaceWith(fresh.getElementById("side"));
  document.getElementById("message")?.remove();
  if (action === "store") form.setAttribute("action", fresh.getElementById("upload").getAttribute("action"));
  // The control that was changed may be far below what it brought about.
  const said = (part) => [...part.querySelectorAll(".notice:is(.good, .warn, .bad)")];
  const known = said(old).map((notice) => notice.textContent);
  said(preview()).find((notice) => !known.includes(notice.textContent))?.scrollIntoView({ block: "nearest" });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.submitter.value);
});
form.addEventListener("change", ({ target }) => {
  // What was said of one file must not be taken for another's. A mended file keeps its choices.
  const names = JSON.stringify([...form.elements.file.files].map((file) => file.name));
  if (names !== chosen) preview().replaceChildren();
  chosen = names;
  // Skipping changes nothing in how the files are read, and a large file takes long to check.
  if (target.name === "skip_bad") form.querySelector("[value=store]").disabled = !target.checked;
  else if (form.elements.file.files.length) send("preview");
});
form.addEventListener("click", ({ target: { dataset } }) => {
  if (!dataset.control) return;
  const [control] = document.getElementsByName(dataset.control);
  if (control.type === "checkbox") control.checked = true;
  else if (["blank", "none"].includes(control.name) && control.value) control.value += `, ${dataset.value}`;
  else control.value = dataset.value;
  send("preview");
});
