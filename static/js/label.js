// The labeling queue. Keys are handled strictly in turn, so that fast typing never lands on the wrong input.
const $ = (id) => document.getElementById(id);
const { base, post, labeler, role } = $("queue").dataset;
const history = [];
let item, options = [], picked = new Map(), cursor = 0, turn = Promise.resolve();

async function json(url, init) {
  const response = await fetch(url, init);
  const body = await response.json();
  if (!response.ok) throw new Error(body.message ?? body.rejected[0].message);
  return body;
}

function element(tag, textContent, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent, ...properties });
}

function draw() {
  $("options").replaceChildren(...options.map((option, index) => {
    const row = element("li", "", { id: `option-${index}`, role: "option", ariaSelected: picked.has(option.id), className: index === cursor ? "cursor" : "" });
    const who = [option.id === item.accepted && "accepted", ...(item.others ?? []).filter(({ oracle }) => oracle.includes(option.id)).map((other) => other.labeler)];
    row.append(element("kbd", index < 9 ? index + 1 : ""), element("code", option.id), element("span", option.description), element("small", who.filter(Boolean).join(", ")));
    row.onclick = () => inTurn(() => toggle(index));
    return row;
  }));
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

async function load(seq) {
  const query = new URLSearchParams(location.search);
  if (seq) query.set("seq", seq);
  const state = await json(`${base}/next?${query}`);
  item = state.item;
  Object.assign($("bar"), { max: state.total || 1, value: state.done });
  $("progress").textContent = `${state.done} of ${state.total}`;
  $("item").hidden = !item;
  $("finished").hidden = Boolean(item);
  if (!item) return;
  $("text").textContent = item.text || "(empty text)";
  const unfitted = (item.others ?? []).filter(({ oracle }) => !oracle.length).map((other) => `${other.labeler}: ${other.status === "labeled" ? "none exists" : "can't judge"}`);
  $("context").textContent = [item.situation && `Situation: ${item.situation}`, ...item.earlier.map((text) => `Earlier: ${text}`), ...unfitted].filter(Boolean).join("\n");
  picked = new Map();
  showCandidates();
}

function toggle(index) {
  const option = options[index];
  if (!option) return;
  if (!picked.delete(option.id)) picked.set(option.id, option);
  cursor = index;
  $("search").value ? showCandidates() : draw();
}

const send = (interaction, label) => json(post, { method: "POST", body: JSON.stringify([{ interaction, labeler, role, ...label }]) });

async function save(label) {
  if (!item) return;
  await send(item.id, label);
  history.push(item);
  await load();
}

async function undo() {
  if (!history.length) return;
  const { id, seq, mine } = history.at(-1);
  await send(id, mine ? { oracle: mine.oracle, status: mine.status, role: mine.role } : { status: "withdrawn" });
  history.pop();
  await load(seq);
}

function move(step) {
  cursor = Math.max(0, Math.min(options.length - 1, cursor + step));
  draw();
}

const ACTIONS = {
  Enter() {
    if (item && !picked.size) throw new Error("Pick at least one, or press n if none exists.");
    return save({ oracle: [...picked.keys()] });
  },
  n: () => save({ oracle: [] }),
  c: () => save({ status: "cannot_judge" }),
  u: undo,
  " ": () => toggle(cursor),
  ArrowDown: () => move(1),
  ArrowUp: () => move(-1),
  ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((digit) => [digit, () => toggle(digit - 1)])),
};
const WHILE_SEARCHING = { Enter: ACTIONS[" "], Escape: showCandidates, ArrowDown: ACTIONS.ArrowDown, ArrowUp: ACTIONS.ArrowUp };

function inTurn(action) {
  turn = turn.then(action).then(() => ($("fault").hidden = true), ({ message }) => Object.assign($("fault"), { hidden: false, textContent: message }));
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || (target.matches("a, button") && [" ", "Enter"].includes(key))) return;
  const searching = target === $("search");
  const action = searching ? WHILE_SEARCHING[key] : ACTIONS[key];
  if (!action && (searching || key !== "/")) return;
  event.preventDefault();
  // A held key must not label a run of inputs unseen.
  if (!action) $("search").focus();
  else if (!event.repeat || key.startsWith("Arrow")) inTurn(action);
});
$("search").addEventListener("input", () => inTurn(async () => {
  const q = $("search").value;
  options = q ? await json(`${base}/search?${new URLSearchParams({ q })}`) : item.options;
  cursor = 0;
  draw();
}));
for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => inTurn(ACTIONS[button.dataset.key]);
inTurn(load.bind(null, null));
