// The firststrike client. See firststrike.d.mts.
const BATCH_EVENTS = 200, BATCH_BYTES = 500_000, BEACON_BYTES = 60_000, LARGEST_EVENT_BYTES = 20 * 2 ** 20;
// Most of the site's storage must stay the app's.
const MOST_STORED = 1_000_000, MOST_QUEUED_BYTES = 50_000_000, LONGEST_BACKOFF_MS = 30_000;
// Finding one bad event costs eight failed posts; many more mean that the server is at fault.
const MOST_FAILED_POSTS = 40;
const LOCAL = /^https?:\/\/(localhost|127\.|10\.|192\.168\.|\[::1\])/;
const inPage = typeof document !== "undefined";
const quietly = (action) => {
  try {
    return action();
  } catch {
    return undefined;
  }
};
const newId = () => Date.now().toString(36) + Math.random().toString(36).slice(2) + Math.random().toString(36).slice(2);
const asCandidate = (item) => (Array.isArray(item) && typeof item[0] !== "object" ? { id: item[0], score: item[1] } : item);
const since = (start) => Math.round((performance.now() - start) * 10) / 10;
const encoder = new TextEncoder();

export class Client {
  #url; #key; #prefix; #storage; #onError; #timer; #sending; #leaving; #question; #lastError; #unstored;
  // By its name in storage, each undelivered event's line, its size, and whether a beacon has taken it.
  #queue = new Map();
  #queuedBytes = 0; #stored = 0; #countedAt = 0; #logged = 0; #dropped = 0; #backoff = 0; #notBefore = 0; #failures = 0; #isUp;

  constructor(url, study, key, { storage, onError = (message) => console.warn(message) } = {}) {
    this.#url = `${url.replace(/\/+$/, "")}/api/v1/studies/${encodeURIComponent(study)}/events`;
    this.#key = key;
    this.#onError = onError;
    this.#storage = storage === undefined && inPage ? quietly(() => localStorage) : storage;
    // An item for each event, so that two tabs never overwrite each other's queue.
    this.#prefix = `firststrike ${this.#url} `;
    quietly(() => {
      for (const name of this.#storedNames(this.#prefix).sort()) this.#enqueue(name, this.#storage.getItem(name));
      const stray = this.#storedNames("firststrike ").find((name) => !name.startsWith(this.#prefix));
      if (stray) this.#report(`events also wait in storage for ${stray.split(" ")[1]}`);
    });
    if (this.#queue.size) this.#schedule(0);
    if (!inPage) return;
    addEventListener("online", () => this.#send());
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
      const line = JSON.stringify({ ...fields, id, time: fields.time ?? Date.now() });
      if (line.length > LARGEST_EVENT_BYTES) throw new Error("it is over 20 MB");
      if (this.#queuedBytes + line.length > MOST_QUEUED_BYTES) throw new Error("the queue is full");
      const name = `${this.#prefix}${Date.now()} ${String(this.#logged++).padStart(7, "0")} ${id}`;
      this.#enqueue(name, line);
      this.#store(name, line);
      // The app's own pagehide handler may run after ours.
      if (this.#leaving) this.#beacon();
      // New events wait out an outage, but not the retry of an event that is stuck.
      if (this.#isUp) {
        clearTimeout(this.#timer);
        this.#timer = this.#isUp = null;
      }
      this.#schedule(100);
    } catch (error) {
      this.#drop(error.message);
    }
    return id;
  }

  bind(fields) {
    return binding(this, fields);
  }

  async flush() {
    for (const event of this.#queue.values()) event.retryAt = 0;
    const delivered = await this.#send(), dropped = this.#dropped;
    this.#dropped = 0;
    return delivered && !dropped;
  }

  async speedRating(container, onRate) {
    // Posting no events gives the study's question and scale.
    this.#question ??= this.#exchange("[]").then(({ reply }) => reply.study);
    const name = `firststrike-question ${this.#url}`;
    const study = (await this.#question) ?? quietly(() => JSON.parse(this.#storage.getItem(name)));
    if (!study) {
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

  #drop(cause) {
    if (++this.#dropped <= 10 || this.#dropped % 1000 === 0) this.#report(`an event was dropped: ${cause} (${this.#dropped} so far)`);
  }

  #storedNames(prefix) {
    return Array.from({ length: this.#storage.length }, (_, index) => this.#storage.key(index)).filter((name) => name.startsWith(prefix));
  }

  #enqueue(name, line) {
    const bytes = encoder.encode(line).length + 1;
    this.#queue.set(name, { name, line, bytes });
    this.#queuedBytes += bytes;
  }

  #store(name, line) {
    if (!this.#storage && (!inPage || this.#storage === null)) return;
    try {
      // Other tabs and studies share the allowance, so it is counted anew each second.
      if (Date.now() - this.#countedAt > 1000) {
        this.#stored = this.#storedNames("firststrike ").reduce((sum, item) => sum + item.length + this.#storage.getItem(item).length, 0);
        this.#countedAt = Date.now();
      }
      if (this.#stored + name.length + line.length > MOST_STORED) throw new Error();
      this.#storage.setItem(name, line);
      this.#stored += name.length + line.length;
    } catch {
      if (!this.#unstored) this.#report("storage is full or blocked, so new events wait in memory, and are dropped if the page closes first");
      this.#unstored = true;
    }
  }

  #forget(events) {
    for (const { name, bytes } of events) {
      this.#queue.delete(name);
      this.#queuedBytes -= bytes;
      quietly(() => this.#storage.removeItem(name));
    }
    this.#countedAt = 0;
  }

  #schedule(delay) {
    if (this.#timer) return;
    this.#timer = setTimeout(() => {
      this.#timer = null;
      this.#send();
    }, delay);
    // A retry must not keep Node from exiting.
    if (this.#backoff) this.#timer.unref?.();
  }

  async #send() {
    while (this.#sending) await this.#sending;
    this.#sending = this.#drain().finally(() => (this.#sending = null));
    return this.#sending;
  }

  async #drain() {
    try {
      if (this.#queue.size && Date.now() < this.#notBefore) throw new Error(this.#lastError);
      const started = Date.now();
      this.#isUp = false;
      for (let batch; (batch = fitting(this.#queue.values(), BATCH_BYTES, (event) => !(event.retryAt > started))).length; ) {
        batch.length = Math.min(batch.length, BATCH_EVENTS);
        this.#failures = 0;
        await this.#deliver(batch);
        for (const event of batch) event.retryAt = Date.now() + LONGEST_BACKOFF_MS;
      }
      this.#isUp = true;
      if (this.#queue.size) throw new Error(`the server or a proxy fails on ${this.#queue.size} of them`);
      this.#backoff = 0;
      this.#lastError = this.#unstored = null;
      return true;
    } catch ({ message }) {
      if (message !== this.#lastError) this.#report(`events are kept for later (${message})`);
      this.#lastError = message;
      this.#backoff = Math.min(this.#backoff * 2 || 500, LONGEST_BACKOFF_MS);
      this.#schedule(Math.max(this.#notBefore - Date.now(), this.#backoff * (0.5 + Math.random() / 2)));
      return false;
    }
  }

  // An event that fails although the server is there stays queued, and holds up no other.
  async #deliver(batch) {
    if (this.#failures >= MOST_FAILED_POSTS) return;
    const { status, reply, wait } = await this.#exchange(batch.map(({ line }) => line).join("\n"));
    if (reply.ids) {
      for (const { message } of reply.rejected) this.#report(`an event was rejected: ${message}`);
      for (const message of new Set(reply.warnings.map((warning) => warning.message))) this.#report(message);
      return this.#forget(batch);
    }
    // A proxy may cut off what it finds too large. Posting no events tells that from an outage.
    const mayBeTheBody = [0, 400, 403, 422, 500, 502, 504].includes(status);
    if (status !== 413 && !(mayBeTheBody && (await this.#exchange("[]")).reply.ids)) {
      this.#notBefore = Date.now() + wait * 1000 || Date.parse(wait) || 0;
      throw new Error(`${status ? `status ${status}: ` : ""}${reply.message ?? "not a firststrike reply"}`);
    }
    this.#failures++;
    if (batch.length > 1) {
      await this.#deliver(batch.slice(0, batch.length >> 1));
      await this.#deliver(batch.slice(batch.length >> 1));
    } else if (status === 413) {
      this.#drop("it is too large for the server");
      this.#forget(batch);
    } else if (this.#queue.delete(batch[0].name)) {
      // The others go first next time.
      this.#queue.set(batch[0].name, batch[0]);
    }
  }

  async #exchange(body) {
    try {
      const headers = this.#key ? { Authorization: `Bearer ${this.#key}` } : {};
      const response = await fetch(this.#url, { method: "POST", body, headers, credentials: "omit", signal: AbortSignal.timeout?.(15_000) });
      return { status: response.status, reply: (await response.json().catch(() => null)) ?? {}, wait: response.headers.get("Retry-After") };
    } catch ({ message }) {
      const needsPermission = inPage && LOCAL.test(this.#url) && !LOCAL.test(location.href);
      return { status: 0, reply: { message: needsPermission ? `${message}; the browser may need this site's permission for local network access` : message } };
    }
  }

  // A beacon gets no reply, so its events stay queued; the server drops what it already has.
  #beacon() {
    const newestFirst = [...this.#queue.values()].reverse();
    // The allowance is shared, so a refused one is tried again smaller.
    for (let room = BEACON_BYTES, limit = room; limit > 100; ) {
      const events = fitting(newestFirst, limit, (event) => !event.beaconed && event.bytes <= limit).reverse();
      if (!events.length) return;
      // Plain text needs no preflight, which would never finish.
      const url = `${this.#url}?key=${encodeURIComponent(this.#key ?? "")}`;
      if (quietly(() => navigator.sendBeacon(url, events.map(({ line }) => line).join("\n")))) {
        for (const event of events) {
          event.beaconed = true;
          room -= event.bytes;
        }
        limit = Math.min(limit, room);
      } else limit /= 2;
    }
  }
}

// The first of the wanted events that fit in `room` bytes; a larger one comes alone.
function fitting(events, room, isWanted) {
  const found = [];
  for (const event of events) {
    if (!isWanted(event)) continue;
    if ((room -= event.bytes) < 0 && found.length) break;
    found.push(event);
  }
  return found;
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
  let isLogged, offered, called;
  const feedback = (more) => void client.log({ type: "feedback", interaction: fields.id, ...more });
  const rate = (rating) => feedback({ speed_rating: rating });
  return {
    id: fields.id,
    async shown(candidates, more) {
      if (isLogged) return;
      isLogged = true;
      offered = Array.isArray(candidates) ? candidates.map(asCandidate) : candidates;
      const unpainted = since(started);
      const latency_ms = await new Promise((resolve) => {
        if (!inPage || document.hidden) return resolve(unpainted);
        // This runs once the frame is painted. A hidden page paints none.
        requestAnimationFrame(() => setTimeout(() => resolve(since(started))));
        document.addEventListener("visibilitychange", () => resolve(unpainted), { once: true });
      });
      client.log({ ...fields, candidates: offered, latency_ms, ...more });
    },
    called(reply, more) {
      called = quietly(() => JSON.stringify(reply));
      return this.shown(undefined, { tool_calls: reply ?? [], ...more });
    },
    accept(candidate) {
      // The id of a call in the reply.
      if (["id", "Id"].some((key) => called?.includes(`${key}":"${candidate}"`))) return feedback({ outcome: "accept" });
      const item = (candidate && offered?.find?.((item) => item?.id === candidate)) || asCandidate(candidate);
      const isWhole = item?.id == null || /call|tool|function/.test([item.type, item.id]);
      feedback({ outcome: "accept", accepted: isWhole ? item : { id: item.id, slots: item.slots } });
    },
    reject: () => feedback({ outcome: "reject" }),
    giveUp() {
      // Someone who leaves before anything is shown still counts.
      if (!isLogged) client.log(fields);
      isLogged = true;
      feedback({ outcome: "give_up" });
    },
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
