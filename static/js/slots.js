// Slots as a labeler types them: one "name = value" a line, with dots between the names of nested ones.
// A list, a pattern, and whatever else a line can't hold as it is, is written as JSON.
const LINE = /^\s*((?:"(?:[^"\\]|\\.)*"|[^="])+?)\s*=\s*(.*?)\s*$/s;
const KEY = /"(?:[^"\\]|\\.)*"|[^."]+/g;

const isObject = (value) => value?.constructor === Object;
const isPlain = (value) => isObject(value) && Object.keys(value).length && !Object.keys(value).some((key) => key.startsWith("$"));
const written = (value, awkward) => (typeof value !== "string" || awkward.test(value) ? JSON.stringify(value) : value);

function read(text) {
  if (!/^["[{]/.test(text)) return text;
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`“${text}” can't be read. Write a list like ["a", "b"], and put other such text in quotes.`);
  }
}

function lines(slots, path) {
  return Object.entries(slots).flatMap(([key, value]) => {
    const name = path + written(key, /^$|^\s|[".=\n\r]|\s$/);
    return isPlain(value) ? lines(value, `${name}.`) : `${name} = ${written(value, /^["[{]|[\n\r]/)}`;
  });
}

export function writeSlots({ $calls, ...slots }) {
  // The id says which calls there are, so they are listed only where their order counts.
  return lines(slots.$ordered ? { ...slots, $calls } : slots, "").join("\n");
}

export function readSlots(text) {
  const slots = {};
  for (const line of text.split("\n").filter((line) => line.trim())) {
    const parts = LINE.exec(line);
    const keys = parts?.[1].match(KEY)?.map((key) => (key.startsWith('"') ? JSON.parse(key) : key));
    if (!keys) throw new Error(`Write each slot as name = value, not “${line}”.`);
    const value = parts[1] === "$ordered" || parts[1] === "$any" ? parts[2] === "true" : read(parts[2]);
    put(slots, keys, value);
  }
  return slots;
}

// A name that comes again gives a list.
function put(holder, [key, ...below], value) {
  const old = Object.hasOwn(holder, key) ? holder[key] : undefined;
  if (below.length && old !== undefined && !isObject(old)) return put(holder, [[key, ...below].join(".")], value);
  const held = below.length ? (old ?? {}) : old === undefined ? value : [old, value].flat();
  Object.defineProperty(holder, key, { value: held, enumerable: true, configurable: true });
  if (below.length) put(held, below, value);
}
