// The client of firststrike.mjs, with what it takes to run a study: enrollment, tasks and questionnaires.
// See firststrike-study.d.mts.
import { Client as LoggingClient } from "./firststrike.mjs";

// A longer scale is typed, since a slider's starting place would suggest an answer.
const MOST_BUTTONS = 11;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class StudyError extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export class Client extends LoggingClient {
  #url; #headers; #patience; #questionnaires;

  constructor(url, study, key, options = {}) {
    super(url, study, key, options);
    this.#url = `${url.replace(/\/+$/, "")}/api/v1/studies/${encodeURIComponent(study)}`;
    this.#headers = key ? { Authorization: `Bearer ${key}` } : {};
    this.#patience = options.patienceMs ?? 30_000;
  }

  async enroll(participant, fields = {}) {
    // What waits from before a reload must arrive first, or its tasks would be given again.
    await this.flush();
    const { done = [], answered = [], ...assigned } = await this.#post("enrollments", { participant });
    const conditions = assigned.steps.map((step) => step.condition);
    const actions = (bound) => this.#actions(bound, answered, conditions);
    // Fetched now, so that an outage later on doesn't hold up the participant.
    this.#definitions().catch(() => {});
    const person = { ...fields, participant: assigned.participant };
    const steps = assigned.steps.map(({ condition, tasks }) => {
      const inCondition = { ...person, condition };
      const startable = tasks.filter(({ id }) => !done.includes(id)).map((task) => ({
        practice: false,
        ...task,
        start: (more) => this.bind({ ...inCondition, task: task.id, started: Date.now(), ...more }),
      }));
      return { condition, tasks: startable, ...actions(inCondition) };
    });
    return { participant: person.participant, steps, ...actions(person), finish: () => this.#finish(person.participant) };
  }

  answer(questionnaire, answers, { participant, session, condition, metadata }) {
    return this.log({ type: "answers", participant, session, condition, metadata, questionnaire, answers });
  }

  async ask(container, key, fields, { submit = "Continue", conditions = [] } = {}) {
    const find = (all) => all.find((own) => own.key === key);
    // It may have been added since the others were fetched.
    const questionnaire = find(await this.#definitions()) ?? find(await this.#definitions({ anew: true }));
    if (!questionnaire) throw new StudyError("no_such_questionnaire", `The study has no questionnaire "${key}".`);
    const answers = await askIn(container, questionnaire, { submit, conditions });
    this.answer(key, answers, fields);
    return answers;
  }

  #actions(fields, before, conditions) {
    const answered = before.filter(({ condition }) => condition == fields.condition).map((each) => each.questionnaire);
    return {
      answered,
      bind: (more) => this.bind({ ...fields, ...more }),
      answer: (key, answers) => this.answer(key, answers, fields),
      ask: async (container, key, options) => (answered.includes(key) ? {} : this.ask(container, key, fields, { conditions, ...options })),
    };
  }

  async #finish(participant) {
    // The participant is about to leave for good, and what waits in their browser would go with them.
    const deadline = Date.now() + this.#patience;
    while (!(await this.flush()) && Date.now() < deadline) await sleep(1000);
    return (await this.#post("completions", { participant })).completion_url;
  }

  async #definitions({ anew = false } = {}) {
    if (anew || !this.#questionnaires) this.#questionnaires = (await this.#post("events", [])).study.questionnaires ?? [];
    return this.#questionnaires;
  }

  // Each of these requests is safe to send again.
  async #post(route, body) {
    const deadline = Date.now() + this.#patience;
    for (let wait = 250; ; wait *= 2) {
      const request = { method: "POST", body: JSON.stringify(body), headers: this.#headers, credentials: "omit" };
      const response = await fetch(`${this.#url}/${route}`, { ...request, signal: AbortSignal.timeout?.(15_000) }).catch(() => null);
      const reply = await response?.json().catch(() => null);
      if (response?.ok && reply) return reply;
      const mayPass = !response || response.status === 429 || response.status >= 500;
      wait = Math.max(wait, 1000 * response?.headers.get("Retry-After") || 0);
      if (!mayPass || Date.now() + wait > deadline) {
        throw new StudyError(reply?.code ?? "unreachable", reply?.message ?? "The study's server can't be reached.");
      }
      await sleep(wait);
    }
  }
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function askIn(container, questionnaire, { submit = "Continue", conditions = [] } = {}) {
  const items = questionnaire.items.filter(({ choices }) => choices !== "conditions" || conditions.length > 1);
  const fields = items.map((item, place) => question(questionnaire, item, `item-${place}`, conditions));
  const form = make("form", { className: "firststrike-questionnaire", tabIndex: -1 }, ...fields, make("button", {}, submit));
  form.setAttribute("aria-label", questionnaire.title || "Questionnaire");
  form.style.outline = "none";
  container.replaceChildren(form);
  form.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      const given = new FormData(form);
      form.remove();
      const read = ({ choices, type }, answer) => (choices || type === "text" ? answer : Number(answer));
      resolve(Object.fromEntries(items.map((item, place) => [item.key, read(item, given.get(`item-${place}`))])));
    };
  });
}

function question({ low, high, low_label, high_label }, { key, text, choices, type }, name, conditions) {
  const named = (point) => {
    const label = { [low]: low_label, [high]: high_label }[point];
    return label ? `${point} (${label})` : `${point}`;
  };
  const fieldset = styled("border:0;margin:0 0 1.25em;padding:0;min-width:0;max-width:32em", "fieldset", make("legend", {}, text || key));
  if (choices) {
    // A preference goes by the order in which they met the conditions, so that no name is shown.
    const options = choices === "conditions" ? conditions.map((value, place) => [value, `The one in part ${place + 1}`]) : choices.map((value) => [value, value]);
    for (const [value, words] of options) {
      const input = make("input", { type: "radio", name, value, required: true });
      fieldset.append(styled("display:flex;align-items:center;gap:.5em;padding:.35em 0", "label", input, words));
    }
    return fieldset;
  }
  if (type) {
    const input = type === "text" ? make("textarea", { name, rows: 3, maxLength: 20_000, placeholder: "Optional" }) : make("input", { type, name, step: "any", required: true });
    input.setAttribute("aria-label", text || key);
    fieldset.append(input);
    return fieldset;
  }
  if (high - low >= MOST_BUTTONS || !Number.isInteger(high - low)) {
    const input = make("input", { type: "number", name, min: low, max: high, step: "any", required: true });
    fieldset.append(make("label", {}, `From ${named(low)} to ${named(high)}: `, input));
    return fieldset;
  }
  // One row of equal steps at any width, since a scale that wraps no longer looks like one.
  const points = styled("display:flex;justify-content:space-between", "div");
  for (let value = low; value <= high; value++) {
    const input = make("input", { type: "radio", name, value, required: true });
    input.setAttribute("aria-label", named(value));
    points.append(styled("display:grid;justify-items:center;padding:.25em;flex:0 1 3em", "label", input, `${value}`));
  }
  const ends = styled("display:flex;justify-content:space-between;gap:1em;font-size:.9em", "div", make("span", {}, low_label), make("span", {}, high_label));
  ends.setAttribute("aria-hidden", "true");
  fieldset.append(points, ends);
  return fieldset;
}

function styled(style, tag, ...children) {
  const element = make(tag, {}, ...children);
  element.style.cssText = style;
  return element;
}
