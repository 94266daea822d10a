// Answers that cost the RMs something. A section names the one that it needs each time it is drawn,
// and only that makes the page ask: never for a section that is out of sight, and never too often.

import { call } from "./api.js";
import { html } from "./dom.js";
import { counted, muted } from "./widgets.js";

const REFRESH_MS = 10000;
const RETRY_MS = 2000;
const OLD_MS = 30000;
const MOST_KEPT = 40;
const MOST_NAMED = 4;
/** A browser opens six connections, and slow RMs must not hold up the page's other calls. */
const MOST_AT_ONCE = 4;

/** @typedef {{body?: any, time?: Date, error?: Error, dueAt: number}} Answer */

/** @type {Map<string, Answer>} By path. The last one was needed last. */
const answers = new Map();
let awaited = 0;

/** It has an event "answer" whenever one has come. */
export const arrivals = new EventTarget();

function isInSight(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

async function fetchAnswer(path, answer, refreshMs) {
  awaited++;
  answer.dueAt = Infinity;
  try {
    Object.assign(answer, { body: await call("GET", path), time: new Date(), error: undefined });
  } catch (error) {
    answer.error = error;
    if (error.isUnreachable) refreshMs = RETRY_MS;
  }
  answer.dueAt = performance.now() + refreshMs;
  awaited--;
  arrivals.dispatchEvent(new Event("answer"));
}

/**
 * The latest answer, which has no body until the first has come.
 * @type {(path: string, section: Element, refreshMs?: number) => Answer}
 */
export function answerTo(path, section, refreshMs = REFRESH_MS) {
  const answer = answers.get(path) ?? { dueAt: 0 };
  answers.delete(path);
  answers.set(path, answer);
  if (answers.size > MOST_KEPT) answers.delete(answers.keys().next().value);
  // The first answer gives a section its size, and so is needed wherever the section is.
  const isNeeded = !document.hidden && (answer.dueAt === 0 || isInSight(section));
  if (isNeeded && performance.now() >= answer.dueAt && awaited < MOST_AT_ONCE) {
    fetchAnswer(path, answer, refreshMs);
  }
  return answer;
}

/** @param {{subcluster: string, error: string}[]} unanswered */
export const partialNotice = (unanswered) => unanswered.length > 0 &&
  html("div", { class: "notice" },
    html("b", {},
      `This answer is partial. It lacks figures of ${counted(unanswered.length, "RM")}:`),
    unanswered.slice(0, MOST_NAMED).map((one) => html("p", {}, `${one.subcluster}: ${one.error}`)),
    unanswered.length > MOST_NAMED && html("p", {},
      `Also ${unanswered.slice(MOST_NAMED).map((one) => one.subcluster).join(", ")}.`));

/** @param {Answer} answer Says that it is awaited, has failed, is old or is partial. */
export const caveats = ({ body, time, error }) =>
  html("div", { class: "stack", role: "status", "data-key": "caveats" },
    !body && !error && muted("Asking the ResourceManagers…"),
    error && html("p", { class: "notice bad" }, error.message),
    body && (error || Date.now() - time.getTime() > OLD_MS) &&
      muted(`These figures are from ${time.toLocaleTimeString()}.`),
    partialNotice(body?.unanswered ?? []));
