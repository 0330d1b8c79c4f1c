// The participants' page. The server says which screen they are on, so a reload or another browser loses nothing.
import { askIn, Client } from "../client/firststrike-study.mjs";

const TRIAL = "firststrike-trial", MADE = /^guest-[0-9a-f]{12}$/;
const $ = (id) => document.getElementById(id);
const { root, study } = $("take").dataset;
const link = new URLSearchParams(location.search), key = link.get("key") ?? "";
const client = new Client(location.origin + root, study, key);
const newCode = () => `guest-${[...crypto.getRandomValues(new Uint8Array(6))].map((byte) => byte.toString(16).padStart(2, "0")).join("")}`;

// A browser may refuse storage, and the study must go on without it.
function kept(storage, name, ...value) {
  try {
    if (value.length) window[storage].setItem(`take ${study} ${name}`, JSON.stringify(value[0]));
    return JSON.parse(window[storage].getItem(`take ${study} ${name}`));
  } catch {
    return null;
  }
}

const named = link.get("PROLIFIC_PID")?.trim() || link.get("participant")?.trim();
const participant = named || kept("localStorage", "code") || newCode();
// A recruiting site's own preview leaves its placeholder in the link.
const isPreview = participant === TRIAL || /^(\$?\{.*\}|%\w+%)$/.test(participant);
const session = isPreview ? (kept("sessionStorage", "preview") ?? newCode()) : undefined;
const who = { participant, session };
let screen, hasRead = false;

function tell(id, words) {
  $(id).textContent = words ?? "";
  $(id).hidden = !words;
}

// Every request is safe to send again, so it waits out a lost connection or a restart.
async function post(path, body) {
  for (let tries = 1; ; tries++) {
    const request = { method: "POST", body: JSON.stringify({ ...who, ...body }), headers: key ? { Authorization: `Bearer ${key}` } : {} };
    const response = await fetch(root + path, { ...request, signal: AbortSignal.timeout?.(60_000) }).catch(() => null);
    const reply = await response?.json().catch(() => null);
    if (reply && response.status < 500 && response.status !== 429) {
      tell("trouble", null);
      if (response.ok) return { reply, tries };
      throw Object.assign(new Error(reply.message), { code: reply.code, status: response.status });
    }
    tell("trouble", response?.status === 429 ? "One moment, please." : "The connection was lost. Nothing is lost with it: this page will go on by itself.");
    await new Promise((resolve) => setTimeout(resolve, Math.min(250 * tries, 3000)));
  }
}

const ask = async (action) => (await post(`/take/${study}/next`, action)).reply;

// One thing at a time, so that a second click or Enter does nothing.
async function attempt(work) {
  if ($("take").hasAttribute("data-busy")) return;
  $("take").toggleAttribute("data-busy", true);
  try {
    await work().catch(async (error) => {
      if (error.status !== 422 && !["moved_on", "finished", "not_enrolled"].includes(error.code)) throw error;
      draw(await ask({}));
      if (error.status === 422) tell("trouble", error.message);
    });
  } catch ({ message, status, code }) {
    $("cause").textContent = [401, 403, 404].includes(status) ? "This link is incomplete or out of date." : message;
    show("stopped", ["study_full", "study_closed"].includes(code) ? "Thank you for your interest" : "The study can't go on");
  } finally {
    $("take").toggleAttribute("data-busy", false);
  }
}

const act = (action) => attempt(async () => draw(await ask(action)));

function show(id, heading) {
  for (const section of document.querySelectorAll("[data-screen]")) section.hidden = section.id !== id;
  $("stage").textContent = heading;
  $("stage").focus();
  scrollTo(0, 0);
}

function draw(next) {
  $("returning").hidden = Boolean(screen) || !MADE.test(participant) || next.kind === "consent";
  screen = next;
  $("progress").hidden = screen.kind === "consent";
  $("progress").value = screen.progress ?? 1;
  if (screen.kind === "consent") return show("consent", "Before you begin");
  remember();
  if (screen.kind === "finished") return drawTheEnd();
  if (!screen.has_begun && !hasRead && kept("localStorage", "read") !== (session ?? participant)) return show("instructions", "Instructions");
  if (screen.kind === "task") drawTask();
  else drawQuestions();
}

// Only after consent. With its code in it, the address opens the same place in any browser.
function remember() {
  if (isPreview) kept("sessionStorage", "preview", session);
  if (!MADE.test(participant)) return;
  kept("localStorage", "code", participant);
  link.set("participant", participant);
  history.replaceState(null, "", `?${link}`);
  tell("code", `Your code is ${participant}. This page's address takes you back to where you are.`);
}

function drawTheEnd() {
  $("onward").hidden = !screen.link;
  $("close").hidden = Boolean(screen.link);
  if (screen.link) $("onward").href = screen.link;
  show("finished", "Thank you");
}

const inPart = (words) => (screen.part && screen.parts > 1 ? `Part ${screen.part} of ${screen.parts}: ${words.toLowerCase()}` : words);

function drawTask() {
  show("task", screen.number ? inPart(`Task ${screen.number} of ${screen.tasks}`) : "Practice");
  $("new-part").hidden = !(screen.part > 1 && screen.number === 1);
  $("goal").textContent = screen.goal;
  $("text").value = kept("sessionStorage", "draft")?.[screen.at] ?? "";
  drawResults();
  $("text").focus();
}

function drawResults() {
  const { text, candidates, attempts } = screen;
  $("ask").textContent = attempts ? "Not what you meant? Put it another way" : "What would you type?";
  $("stuck").hidden = !attempts;
  $("outcome").textContent = !attempts ? "" : candidates.length ? `You typed “${text}”. Pick the result that does what you meant.` : `Nothing was found for “${text}”.`;
  $("choices").replaceChildren(...candidates.map(({ label, details }, place) => {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "button", textContent: label });
    if (details) button.append(" ", Object.assign(document.createElement("small"), { textContent: details }));
    button.onclick = () => act({ at: screen.at, attempts, choice: place + 1 });
    const item = document.createElement("li");
    item.append(button);
    return item;
  }));
}

async function parse(text, sent) {
  $("outcome").textContent = "Working on it…";
  const { task, started, attempts } = screen;
  const { reply, tries } = await post(`/api/v1/studies/${study}/parses`, { task, text, started, attempt: attempts + 1 });
  screen = { ...screen, text, candidates: reply.candidates, attempts: attempts + 1 };
  // Emptied, so that a second Enter is no second attempt.
  $("text").value = "";
  kept("sessionStorage", "draft", null);
  drawResults();
  // A wait that took in an outage says nothing of the parser, so the server's own timing stands.
  if (tries > 1) return;
  const report = () => client.log({ type: "feedback", interaction: reply.id, painted_ms: Math.round((performance.now() - sent) * 10) / 10 });
  // The wait ends once the frame is painted. A hidden page paints none.
  if (document.hidden) report();
  else requestAnimationFrame(() => setTimeout(report));
}

async function drawQuestions() {
  const { at, form, parts, kind } = screen;
  const conditions = Array.from({ length: parts }, (_, place) => String(place + 1));
  // A title such as "SUS" is the experimenter's name for it.
  const answered = askIn($("questions"), { ...form, title: "" }, { conditions });
  const fields = $("questions").firstElementChild;
  for (const [name, value] of Object.entries(kept("sessionStorage", "draft")?.[at] ?? {})) {
    if (fields.elements[name]) fields.elements[name].value = value;
  }
  fields.oninput = () => kept("sessionStorage", "draft", { [at]: Object.fromEntries(new FormData(fields)) });
  fields.querySelector("button").className = "primary";
  show("questions", inPart(kind === "rating" ? "About that last result" : "A few questions"));
  const answers = await answered;
  $("questions").textContent = "Saving…";
  act({ at, answers });
}

$("agree").onclick = () => act({ agrees: true });
$("decline").onclick = () => show("declined", "You have declined");
$("begin").onclick = () => {
  hasRead = true;
  kept("localStorage", "read", session ?? participant);
  act({});
};
$("give-up").onclick = () => act({ at: screen.at, attempts: screen.attempts, gives_up: true });
$("text").oninput = () => kept("sessionStorage", "draft", { [screen.at]: $("text").value });
$("say").onsubmit = (event) => {
  event.preventDefault();
  attempt(() => parse($("text").value, performance.now()));
};
$("afresh").onclick = () => {
  kept("localStorage", "code", null);
  link.delete("participant");
  location.replace(`?${link}`);
};
// The second click of a double click may land on a button that has just appeared.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button, a")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
// Back may bring a page that the browser kept from earlier.
addEventListener("pageshow", (event) => event.persisted && act({}));

$("preview").hidden = !isPreview;
if (isPreview && !kept("sessionStorage", "preview")) draw({ kind: "consent" });
else act({});
