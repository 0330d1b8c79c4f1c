// Sends the chosen files again for each step, so that the server never has to keep them.
const form = document.getElementById("upload");
const preview = () => document.getElementById("preview");
let latest = 0;

async function send(action) {
  const body = new FormData(form), turn = ++latest, focused = document.activeElement?.name;
  body.set("action", action);
  preview().inert = true;
  form.ariaBusy = "true";
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    if (!response.ok) throw new Error((await response.json()).message);
    if (response.headers.has("Content-Disposition")) {
      const download = response.headers.get("Content-Disposition").split('"')[1];
      Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download }).click();
      return;
    }
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (turn === latest) preview().replaceWith(fresh.getElementById("preview"));
    if (focused && focused !== "action") form.elements[focused]?.focus?.();
  } catch ({ message }) {
    const notice = Object.assign(document.createElement("p"), { className: "notice bad submit", role: "alert", textContent: `The upload failed: ${message}` });
    preview().replaceChildren(notice);
  } finally {
    preview().inert = false;
    form.ariaBusy = "false";
  }
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send(event.submitter.value);
});
form.addEventListener("change", ({ target }) => {
  if (target.type === "file") preview().replaceChildren();
  if (target.name !== "skip_bad" && form.elements.file.files.length) send("preview");
});
