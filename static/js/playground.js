// The playground: goal after goal, with either parser. Every line that logs is marked with an arrow.
import { Client } from "../client/firststrike.mjs";

const $ = (id) => document.getElementById(id);
const { root, study, key } = $("tutor").dataset;
const goals = JSON.parse($("goals").textContent);
const participant = (localStorage["playground-visitor"] ??= `visitor-${Math.random().toString(36).slice(2, 6)}`);
const onError = (message) => {
  console.warn(message);
  if (/status 40[134]/.test(message)) $("stale").hidden = false;
};
const person = new Client(location.origin + root, study, key, { onError }).bind({ participant, repertoire_size: goals.length }); // ←
const form = $("say").elements;
let open, isParsing = false;

function show({ prompt = "", choices = [], done = false }) {
  $("prompt").textContent = prompt;
  $("choices").replaceChildren(...choices);
  $("stuck").hidden = done || !open;
  $("onward").hidden = !done;
  $("say").inert = done;
  // A negotiation stays with the parser that it began with.
  form.condition.disabled = Boolean(open);
  (done ? $("onward").firstElementChild : form.text).focus();
}

function button(label, onclick) {
  return Object.assign(document.createElement("button"), { className: "button", textContent: label, onclick });
}

// Resolves when the person asks for the next goal.
function workOn({ goal, customer, situation, oracle }) {
  $("customer").textContent = `“${customer}”`;
  $("goal").textContent = goal;
  $("speed").replaceChildren();
  form.text.value = "";
  show({});

  function end(prompt) {
    open.askSpeed($("speed")); // ←
    open = null;
    show({ prompt, done: true });
  }

  const choice = (candidate) =>
    button(candidate.label, () => {
      open.accept(candidate); // ←
      end(`You chose: ${candidate.label}.`);
    });

  $("say").onsubmit = async (event) => {
    event.preventDefault();
    if (isParsing) return;
    isParsing = true;
    const asked = { condition: form.condition.value, situation };
    const attempt = person.start(form.text.value, { ...asked, oracle }); // ←
    try {
      const response = await fetch(`${root}/playground/parse?${new URLSearchParams({ ...asked, text: form.text.value })}`);
      const { candidates, parse_ms } = await response.json();
      open?.reject(); // ←
      open = attempt;
      show({ prompt: candidates.length ? "Did you mean:" : "The tutor didn't understand that.", choices: candidates.map(choice) });
      attempt.shown(candidates, { parse_ms }); // ←
    } catch {
      show({ prompt: "The tutor can't be reached. Is firststrike demo still running?" });
    } finally {
      isParsing = false;
    }
  };
  $("give-up").onclick = () => {
    open.giveUp(); // ←
    end("Given up.");
  };
  return new Promise((resolve) => ($("onward").firstElementChild.onclick = resolve));
}

// A reload brings new goals, so nobody comes back to one.
addEventListener("pagehide", () => open?.giveUp()); // ←

// A double click is one answer, although its second click may land on a button that has just appeared.
$("tutor").addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
$("retry").onclick = () => {
  show({ prompt: "Put it another way." });
  form.text.select();
};

for (let turn = 0; ; turn++) await workOn(goals[turn % goals.length]);
