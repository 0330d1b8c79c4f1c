// Logs an app's interactions to a firststrike server, from a browser or Node. See firststrike.d.mts.
const BATCH = 200, BEACON_BYTES = 60_000, MOST_QUEUED = 10_000, LONGEST_BACKOFF_MS = 30_000;
const inPage = typeof document !== "undefined";
const quietly = (action) => {
  try {
    return action();
  } catch {
    return undefined;
  }
};
const newId = () => Date.now().toString(36) + Math.random().toString(36).slice(2) + Math.random().toString(36).slice(2);
const asCandidate = (item) => (Array.isArray(item) ? { id: item[0], score: item[1] } : item);
const since = (start) => Math.round((performance.now() - start) * 10) / 10;

export class Client {
  #url; #key; #prefix; #storage; #onError; #timer; #sending; #leaving; #question; #lastError;
  #queue = new Map();
  #beaconed = new Set();
  #backoff = 0;
  #notBefore = 0;

  constructor(url, study, key, { storage, onError = (message) => console.warn(message) } = {}) {
    this.#url = `${url.replace(/\/+$/, "")}/api/v1/studies/${encodeURIComponent(study)}/events`;
    this.#key = key;
    this.#onError = onError;
    this.#storage = storage === undefined && inPage ? quietly(() => localStorage) : storage;
    // An item for each event, so that two tabs never overwrite each other's queue.
    this.#prefix = `firststrike ${this.#url} `;
    quietly(() => {
      const names = Array.from({ length: this.#storage.length }, (_, index) => this.#storage.key(index));
      for (const name of names.filter((name) => name.startsWith(this.#prefix)).sort()) this.#queue.set(name, this.#storage.getItem(name));
    });
    if (this.#queue.size) this.#schedule(0);
    if (!inPage) return;
    addEventListener("online", () => this.flush());
    addEventListener("pageshow", () => (this.#leaving = false));
    addEventListener("pagehide", () => {
      this.#leaving = true;
      this.#beacon();
    });
    document.addEventListener("visibilitychange", () => document.hidden && this.#beacon());
  }

  log(fields) {
    const id = String(fields?.id ?? newId());
    try {
      if (this.#queue.size >= MOST_QUEUED) throw new Error("the queue is full");
      const line = JSON.stringify({ ...fields, id, time: fields.time ?? Date.now() });
      const name = `${this.#prefix}${Date.now()} ${String(this.#queue.size).padStart(5, "0")} ${id}`;
      this.#queue.set(name, line);
      quietly(() => this.#storage.setItem(name, line));
      // The app's own pagehide handler may run after ours.
      if (this.#leaving) this.#beacon();
      this.#schedule(100);
    } catch (error) {
      this.#report(`could not log an event: ${error.message}`);
    }
    return id;
  }

  bind(fields) {
    return binding(this, fields);
  }

  async flush() {
    while (this.#sending) await this.#sending;
    this.#sending = this.#drain().finally(() => (this.#sending = null));
    return this.#sending;
  }

  async speedRating(container, onRate) {
    // Posting no events gives the study's question and scale.
    this.#question ??= this.#post("[]").then(async (response) => (await response.json()).study).catch(() => null);
    const name = `firststrike-question ${this.#url}`;
    const study = (await this.#question) ?? quietly(() => JSON.parse(this.#storage.getItem(name)));
    if (!study) {
      // A guessed scale would spoil the ratings.
      this.#question = null;
      this.#report("the speed question could not be fetched, so it was not asked");
      return null;
    }
    quietly(() => this.#storage.setItem(name, JSON.stringify(study)));
    const widget = ratingWidget(study, onRate);
    container.replaceChildren(widget);
    return widget;
  }

  #report(message) {
    quietly(() => this.#onError(`firststrike: ${message}`));
  }

  #schedule(delay) {
    if (this.#timer) return;
    this.#timer = setTimeout(() => {
      this.#timer = null;
      this.flush();
    }, delay);
    // A retry must not keep Node from exiting.
    if (this.#backoff) this.#timer.unref?.();
  }

  #post(body) {
    const headers = this.#key ? { Authorization: `Bearer ${this.#key}` } : {};
    return fetch(this.#url, { method: "POST", body, headers, credentials: "omit", signal: AbortSignal.timeout?.(15_000) });
  }

  async #drain() {
    try {
      for (let size = BATCH; this.#queue.size; ) {
        if (Date.now() < this.#notBefore) throw new Error(this.#lastError);
        const batch = [...this.#queue].slice(0, size);
        const response = await this.#post(batch.map(([, line]) => line).join("\n"));
        const reply = await response.json().catch(() => ({}));
        if (response.status === 413 && batch.length > 1) {
          size = batch.length >> 1;
          continue;
        }
        if (response.status === 413) this.#report("an event was refused as too large");
        else if (!reply.ids) {
          const wait = response.headers.get("Retry-After");
          this.#notBefore = Date.now() + wait * 1000 || Date.parse(wait) || 0;
          throw new Error(`status ${response.status}: ${reply.message ?? "not a firststrike reply"}`);
        }
        for (const { message } of reply.rejected ?? []) this.#report(`an event was rejected: ${message}`);
        for (const message of new Set(reply.warnings?.map((warning) => warning.message))) this.#report(message);
        for (const [name] of batch) {
          this.#queue.delete(name);
          this.#beaconed.delete(name);
          quietly(() => this.#storage.removeItem(name));
        }
      }
      this.#backoff = 0;
      this.#lastError = null;
      return true;
    } catch ({ message }) {
      if (message !== this.#lastError) this.#report(`events are kept for later (${message})`);
      this.#lastError = message;
      this.#backoff = Math.min(this.#backoff * 2 || 500, LONGEST_BACKOFF_MS);
      this.#schedule(Math.max(this.#notBefore - Date.now(), this.#backoff * (0.5 + Math.random() / 2)));
      return false;
    }
  }

  // A beacon gets no reply, so its events stay queued; the server drops what it already has.
  #beacon() {
    const lines = [];
    let room = BEACON_BYTES;
    for (const [name, line] of [...this.#queue].reverse()) {
      if (this.#beaconed.has(name)) continue;
      if ((room -= new Blob([line]).size + 1) < 0) break;
      lines.unshift(line);
      this.#beaconed.add(name);
    }
    // Plain text needs no preflight, which would never finish while the page unloads.
    if (lines.length) quietly(() => navigator.sendBeacon(`${this.#url}?key=${encodeURIComponent(this.#key ?? "")}`, lines.join("\n")));
  }
}

function binding(client, bound) {
  const { participant, session, condition } = bound;
  return {
    bind: (fields) => binding(client, { ...bound, ...fields }),
    log: (fields) => client.log({ ...bound, ...fields }),
    start: (text, fields) => attempt(client, { id: newId(), time: Date.now(), ...bound, ...fields, text }),
    rateOverall: (rating) => client.log({ type: "rating", participant, session, condition, speed_rating: rating }),
  };
}

function attempt(client, fields) {
  const started = performance.now();
  const feedback = (more) => void client.log({ type: "feedback", interaction: fields.id, ...more });
  const rate = (rating) => feedback({ speed_rating: rating });
  return {
    id: fields.id,
    async shown(candidates, more) {
      const offered = Array.isArray(candidates) ? candidates.map(asCandidate) : candidates;
      const unpainted = since(started);
      const latency_ms = await new Promise((resolve) => {
        if (!inPage || document.hidden) return resolve(unpainted);
        // A task queued from a frame callback runs once that frame is painted. A hidden page paints none.
        requestAnimationFrame(() => setTimeout(() => resolve(since(started))));
        document.addEventListener("visibilitychange", () => resolve(unpainted), { once: true });
      });
      client.log({ ...fields, candidates: offered, latency_ms, ...more });
    },
    accept: (candidate) => feedback({ outcome: "accept", accepted: asCandidate(candidate)?.id ?? candidate }),
    reject: () => feedback({ outcome: "reject" }),
    giveUp: () => feedback({ outcome: "give_up" }),
    rate,
    askSpeed: (container) => client.speedRating(container, rate),
  };
}

function ratingWidget({ speed_question, speed_scale }, onRate) {
  const make = (tag, properties, ...children) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  };
  const name = newId();
  const widget = make("fieldset", { className: "firststrike-speed" }, make("legend", {}, speed_question));
  widget.style.cssText = "display:flex;flex-wrap:wrap;gap:.25em 1em;border:0;margin:0;padding:0";
  for (let value = 1; value <= speed_scale; value++) {
    const end = value === 1 ? " (slowest)" : value === speed_scale ? " (fastest)" : "";
    widget.append(make("label", {}, make("input", { type: "radio", name, value, onchange: () => onRate(value) }), ` ${value}${end}`));
  }
  return widget;
}
