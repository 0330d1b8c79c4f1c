export type Slots = Record<string, unknown>;
/** A tool call as a model's API returns it, or several that make one answer. */
export type Call =
  | { name: string; arguments?: Slots | string; args?: Slots; input?: unknown; confidence?: number; id?: string; type?: string }
  | { function: { name: string; arguments?: Slots | string }; id?: string; type?: string }
  | { calls: Call[]; ordered?: boolean };
/** An id, an [id, score] pair, an object or a call. Lists are best first. */
export type Candidate = string | [string, number] | { id: string; label?: string; score?: number; tree?: string; slots?: Slots } | Call;
type Name = string | number;

export interface Fields {
  id?: Name;
  time?: string | number | Date;
  participant?: Name;
  session?: Name;
  condition?: Name;
  situation?: Name;
  task?: Name;
  started?: string | number | Date;
  negotiation?: Name;
  parser_version?: Name;
  text?: string;
  candidates?: Exclude<Candidate, unknown[]>[];
  outcome?: "accept" | "reject" | "give_up";
  accepted?: string;
  accepted_rank?: number;
  latency_ms?: number;
  parse_ms?: number;
  speed_rating?: number;
  /** One reply, as the model's API gave it, or the list of its calls. */
  tool_calls?: object | null;
  oracle?: (string | Call)[];
  oracle_calls?: Call[] | { calls: Call[]; ordered?: boolean };
  oracle_slots?: Slots;
  accepted_slots?: Slots;
  oracle_tree?: string;
  repertoire_size?: number;
  metadata?: Record<string, unknown>;
}

export interface Options {
  /** Where undelivered events wait. In a page it is localStorage; null keeps them in memory only. */
  storage?: Pick<Storage, "length" | "key" | "getItem" | "setItem" | "removeItem"> | null;
  /** Told of rejections, warnings, failed deliveries, full storage and dropped events. The default is console.warn. */
  onError?: (message: string) => void;
}

export class Client {
  constructor(url: string, study: string, key?: string, options?: Options);
  /** Queues one event of any type and returns its id. It never throws. */
  log(fields: Fields & { type?: "interaction" | "feedback" | "rating"; interaction?: Name }): string;
  /** Fields, such as participant and condition, to put on everything logged through the result. */
  bind(fields: Fields): Binding;
  /** Sends now. False means that some is still queued, or that an event was dropped since the last flush. It never rejects. */
  flush(): Promise<boolean>;
  /** Fills the container with the study's question and scale. Null if they have never been fetched. */
  speedRating(container: Element, onRate: (rating: number) => void): Promise<HTMLFieldSetElement | null>;
}

export interface Binding {
  bind(fields: Fields): Binding;
  log(fields: Fields): string;
  /** Call when the text is submitted: it starts the clock. */
  start(text: string, fields?: Fields): Attempt;
  rateOverall(rating: number): string;
}

export interface Attempt {
  readonly id: string;
  /** Call once the results are in the page. It stops the clock when they are painted, and logs the interaction. */
  shown(candidates: Candidate[], fields?: Fields): Promise<void>;
  /** As `shown`, for a model's reply: all of it, or the list of its calls. */
  called(reply: object | null | undefined, fields?: Fields): Promise<void>;
  accept(candidate?: Candidate): void;
  reject(): void;
  giveUp(): void;
  rate(rating: number): void;
  /** Shows the speed-rating widget, and rates this attempt with the answer. */
  askSpeed(container: Element): Promise<HTMLFieldSetElement | null>;
}
