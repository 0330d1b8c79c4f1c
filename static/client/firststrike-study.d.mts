import { type Binding, Client as LoggingClient, type Fields, type Options } from "./firststrike.mjs";

export type Answers = Record<string, number | string | boolean>;
export interface AskOptions {
  /** The words on the button. The default is "Continue". */
  submit?: string;
  /** For a preference: the conditions in the order that the person met them. An enrollment supplies them. */
  conditions?: string[];
}

/** Only shows a questionnaire, given whole, and logs nothing. */
export function askIn(container: Element, questionnaire: object, options?: AskOptions): Promise<Answers>;

/** `code` is the server's, such as "study_full" or "no_design", or else "unreachable". */
export class StudyError extends Error {
  readonly code: string;
}

export class Client extends LoggingClient {
  /** `patienceMs` is how long to keep trying a server that is down or busy. The default is 30,000. */
  constructor(url: string, study: string, key?: string, options?: Options & { patienceMs?: number });
  /** The participant's conditions and tasks, in order. `fields`, such as session, go on all that they log. Rejects with a StudyError. */
  enroll(participant: string | number, fields?: Fields): Promise<Enrollment>;
  /** Logs answers, and returns the event's id. `fields` must name the participant. */
  answer(questionnaire: string, answers: Answers, fields: Fields): string;
  /** Fills the container with the questionnaire. Once every item is answered, it logs the answers and gives them. */
  ask(container: Element, questionnaire: string, fields: Fields, options?: AskOptions): Promise<Answers>;
}

/** On a step, these are about its condition. On the enrollment, they are about none. */
interface Actions {
  /** The keys of the questionnaires that they answered on an earlier visit. `ask` passes over those, and gives {}. */
  readonly answered: string[];
  /** For logging outside any task. */
  bind(fields?: Fields): Binding;
  answer(questionnaire: string, answers: Answers): string;
  ask(container: Element, questionnaire: string, options?: AskOptions): Promise<Answers>;
}

export interface Enrollment extends Actions {
  readonly participant: string;
  readonly steps: Step[];
  /** Waits for their events to arrive, says that they have finished, and gives the completion link if the design has one. */
  finish(): Promise<string | null>;
}

export interface Step extends Actions {
  readonly condition: string;
  /** Those that are still to do. */
  readonly tasks: Task[];
}

export interface Task {
  readonly id: string;
  readonly goal: string;
  readonly situation?: string;
  readonly practice: boolean;
  /** Call when the goal is shown. All that is logged through the result has this task, and this start time. */
  start(fields?: Fields): Binding;
}
