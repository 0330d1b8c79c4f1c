// The labeling queue. Keys are handled strictly in turn, and act only on the input that was on screen when pressed.
import { readSlots, writeSlots } from "./slots.js";

const $ = (id) => document.getElementById(id);
const { base, check, post, labeler, role } = $("queue").dataset;
let item, last, isChanging = false, typedFor, options = [], picked = new Map(), cursor = 0, turn = Promise.resolve();

async function json(url, init) {
  const response = await fetch(url, init);
  const body = await response.json();
  if (!response.ok) throw new Error(body.message ?? body.rejected[0].message);
  return body;
}

function element(tag, textContent, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent, ...properties });
}

function whyNoOptions() {
  if (options.some(({ isNew }) => !isNew)) return "";
  const q = $("search").value.trim();
  return q ? `No id or description matches “${q}”.` : "The parser offered nothing. Search for the right id, or type a new one.";
}

function draw() {
  $("options").replaceChildren(...options.map((option, index) => {
    const row = element("li", "", { id: `option-${index}`, role: "option", ariaSelected: picked.has(option.id), className: index === cursor ? "cursor" : "" });
    const who = [option.id === item.accepted && "accepted", ...(item.others ?? []).filter(({ oracle }) => oracle.includes(option.id)).map((other) => other.labeler)];
    row.append(element("kbd", index < 9 ? index + 1 : ""), element("code", option.id), element("span", option.description), element("small", who.filter(Boolean).join(", ")));
    row.onclick = () => act(() => toggle(index));
    return row;
  }));
  $("no-options").textContent = whyNoOptions();
  $("options").setAttribute("aria-activedescendant", `option-${cursor}`);
  $(`option-${cursor}`)?.scrollIntoView({ block: "nearest" });
}

function showCandidates() {
  $("search").value = "";
  const offered = new Set(item.options.map(({ id }) => id));
  options = [...item.options, ...[...picked.values()].filter(({ id }) => !offered.has(id))];
  cursor = 0;
  draw();
  $("options").focus({ preventScroll: true });
}

// The list shows who chose each id, so only what it can't show is said here.
function whatWasSaid({ labeler, status, oracle, slots }) {
  if (!oracle.length) return `${labeler}: ${status === "labeled" ? "none exists" : "can't judge"}`;
  return slots && `${labeler}: ${oracle.join(", ")} with ${writeSlots(slots).replaceAll("\n", ", ") || "no slots"}`;
}

async function load(seq) {
  const query = new URLSearchParams(location.search);
  if (seq) query.set("seq", seq);
  const state = await json(`${base}/next?${query}`);
  ({ item, last } = state);
  Object.assign($("bar"), { max: state.total || 1, value: state.done });
  $("progress").textContent = `${state.done} of ${state.total}`;
  $("item").hidden = !item;
  $("finished").hidden = Boolean(item);
  json(`${base}/outlook`).then((text) => Object.assign($("outlook"), { textContent: text, hidden: !text }), () => {});
  if (!item) return;
  $("drawn").textContent = item.sampled ? "These inputs are a random sample, so they correct the whole study." : "These inputs are not a random sample of the whole study, so each label judges only its own.";
  $("text").textContent = item.text || "(empty text)";
  $("context").textContent = [item.situation && `Situation: ${item.situation}`, ...item.earlier.map((text) => `Earlier: ${text}`), ...(item.others ?? []).map(whatWasSaid)].filter(Boolean).join("\n");
  picked = new Map();
  typedFor = undefined;
  $("slots").value = "";
  $("slots-field").hidden = !item.has_slots;
  // Someone who has already begun to search goes on typing there, not into the shortcuts.
  await (document.activeElement === $("search") ? search() : showCandidates());
}

async function search() {
  const q = $("search").value.trim();
  options = q ? await json(`${base}/search?${new URLSearchParams({ q })}`) : item?.options ?? [];
  // Labeling is how the intents that a parser lacks are found.
  if (q && !options.some(({ id }) => id.toLowerCase() === q.toLowerCase())) options.push({ id: q, description: "Add this as a new id", isNew: true });
  cursor = 0;
  if (item) draw();
}

function slotsToStartFrom() {
  const logged = Object.entries(item.logged_slots).find(([id]) => picked.has(id));
  return logged?.[1] ?? item.options.find(({ id }) => picked.has(id))?.slots ?? {};
}

function toggle(index) {
  const option = options[index];
  if (!option) return;
  if (!picked.delete(option.id)) picked.set(option.id, option);
  cursor = index;
  // Slots belong to an id, so those of one that is no longer picked must not be saved with another.
  if (typedFor?.length && !typedFor.some((id) => picked.has(id))) typedFor = undefined;
  if (!typedFor) $("slots").value = writeSlots(slotsToStartFrom());
  $("search").value ? showCandidates() : draw();
}

async function send(interaction, label) {
  try {
    // This fails if the study has been replaced by another of the same name.
    await json(check);
    await json(post, { method: "POST", body: JSON.stringify([{ interaction, labeler, role, ...label }]) });
  } catch (error) {
    throw error instanceof TypeError ? new Error("Not saved, since the server can't be reached. Try again.") : error;
  }
}

async function save(label) {
  if (!item) return;
  await send(item.id, { ...label, sampled: item.sampled || null });
  await load();
}

async function undo() {
  if (!last) return;
  await send(last.id, { status: "withdrawn" });
  await load(last.seq);
}

function move(step) {
  cursor = Math.max(0, Math.min(options.length - 1, cursor + step));
  draw();
}

const ACTIONS = {
  Enter() {
    if (item && !picked.size) throw new Error("Pick at least one, or press n if none exists.");
    return save({ oracle: [...picked.keys()], oracle_slots: item?.has_slots && $("judge-slots").checked ? readSlots($("slots").value) : null });
  },
  n: () => save({ oracle: [] }),
  c: () => save({ status: "cannot_judge" }),
  u: undo,
  s: () => $("slots").focus(),
  " ": () => toggle(cursor),
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((digit) => [digit, () => toggle(digit - 1)])),
};
const LEAVING = [ACTIONS.Enter, ACTIONS.n, ACTIONS.c, ACTIONS.u];
const WHILE_SEARCHING = { Enter: ACTIONS[" "], Escape: showCandidates, ArrowDown: ACTIONS.ArrowDown, ArrowUp: ACTIONS.ArrowUp };

function inTurn(action) {
  turn = turn.then(action).then(() => ($("fault").hidden = true), ({ message }) => Object.assign($("fault"), { hidden: false, textContent: message }));
}

// While one input is giving way to the next, there is nothing on screen to act on.
function act(action) {
  if (isChanging) return;
  inTurn(action);
  if (!LEAVING.includes(action)) return;
  isChanging = true;
  turn = turn.then(() => (isChanging = false));
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || (target.matches("a, button, #judge-slots") && [" ", "Enter"].includes(key))) return;
  if (target === $("slots")) return void (key === "Escape" && $("options").focus());
  const searching = target === $("search");
  const action = searching ? WHILE_SEARCHING[key] : ACTIONS[key];
  if (!action && (searching || key !== "/")) return;
  event.preventDefault();
  // A held key must not label a run of inputs unseen.
  if (!action) $("search").focus();
  // At once, or the next keys would be taken for shortcuts.
  else if (action === ACTIONS.s) action();
  else if (!event.repeat || key.startsWith("Arrow")) act(action);
});
$("slots").addEventListener("input", () => (typedFor = [...picked.keys()]));
$("judge-slots").addEventListener("change", ({ target }) => {
  $("slots").disabled = !target.checked;
  $("options").focus();
});
$("search").addEventListener("input", () => inTurn(search));
for (const button of document.querySelectorAll("[data-key]")) {
  // The second click of a double click was aimed at the input that has just gone.
  button.onclick = ({ detail }) => detail > 1 || act(ACTIONS[button.dataset.key]);
}
inTurn(() => load());
