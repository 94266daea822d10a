// What the sections share: numbers in words, sub-clusters' colours, bars, and a question dialog.

import { byId, html, patch, svg } from "./dom.js";

const COLOURS = 8;
const MOST_PARTS = 4;
const colours = new Map();

/** The class that paints a sub-cluster. An id keeps the colour that it is first given. */
export function colourOf(id) {
  if (!colours.has(id)) colours.set(id, `colour-${colours.size % COLOURS}`);
  return colours.get(id);
}

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

const decimal = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

export const number = (value) => (Number.isFinite(value) ? decimal.format(value) : "–");

export const percent = (share) =>
  (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share) || 0}%`);

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function memory(mb) {
  if (!Number.isFinite(mb)) return "–";
  if (mb >= 1024 ** 2) return `${number(mb / 1024 ** 2)} TiB`;
  return mb >= 1024 ? `${number(mb / 1024)} GiB` : `${mb} MiB`;
}

export const moment = (time) =>
  new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const muted = (...children) => html("p", { class: "muted" }, children);

/** `tone` is "good", "warn", "bad" or "plain". */
export const badge = (text, tone) => html("span", { class: `badge ${tone}` }, text);

/** A sub-cluster's id after a dot of its colour. */
export const named = (id) => html("span", { class: `named ${colourOf(id)}` }, id);

/** Each of `lines` is a sub-cluster's id and what there is to say about it. */
export const bySubcluster = (lines) =>
  html("dl", { class: "pairs" }, lines.map(([id, ...text]) =>
    [html("dt", {}, named(id)), html("dd", {}, text)]));

/** @param {Record<string, string>} figures By their names. */
export const facts = (figures) =>
  html("dl", { class: "facts" }, Object.entries(figures).map(([name, value]) =>
    html("div", {}, html("dt", { class: "muted" }, name, " "), html("dd", {}, value, " "))));

/** A card with a heading. */
export const titled = (title, ...body) =>
  html("section", { class: "card stack", "data-key": title, "aria-label": title },
    html("h3", {}, title), body);

/** @typedef {{id?: string, value: number, others?: number}} Part It has an id, or sums others. */

/** @type {(parts: Part[]) => Part[]} The few largest, and one part for all the rest. */
export function largest(parts) {
  const some = parts.filter(({ value }) => value > 0);
  if (some.length <= MOST_PARTS) return some;
  const rest = some.sort((a, b) => b.value - a.value).splice(MOST_PARTS - 1);
  return [...some, { others: rest.length, value: sum(rest.map(({ value }) => value)) }];
}

/** @param {Part[]} parts */
export const legend = (parts) =>
  html("p", { class: "legend" }, parts.map(({ id, value, others }) =>
    html("span", {}, others ? html("span", { class: "named" }, `${others} others`) : named(id), " ",
      html("b", {}, number(value)), " ")));

/** The parts side by side, on a track whose length is `full`. It only repeats what text says. */
export function bar(parts, full) {
  let start = 0;
  const pieces = parts.filter(({ value }) => value > 0).map(({ id, value }) => {
    const x = `${(100 * start) / full}%`;
    start += value;
    const width = `${(100 * value) / full}%`;
    return svg("rect", { class: id ? colourOf(id) : false, x, width, height: "100%" });
  });
  return svg("svg", { class: "bar", "aria-hidden": "true" }, pieces);
}

/** A bar with its title and legend. */
export const spreadOf = (title, parts, full) =>
  html("div", { class: "picture" },
    html("div", { class: "spread" },
      html("span", { class: "muted" }, title, " "),
      legend(parts.filter(({ value }) => value > 0))),
    bar(parts, full));

/** Says how a change went whose dialog was closed before its answer came. */
const report = (text) => patch(byId("outcome"), text && html("p", { class: "notice spread" }, text,
  html("button", { onclick: () => report("") }, "Dismiss")));

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} verb
 * @property {any} body
 * @property {string} [notice]
 * @property {boolean} [isLocal] It changes nothing in the daemon.
 * @property {(fields: any, isOpen: () => boolean) => Promise<Question | void>} act Gets the fields
 *     by name. If it throws, the dialog stays and says why. If it gives a question, that is asked.
 */

/** @param {Question} question */
export function ask({ title, body, verb, notice, isLocal, act }) {
  const dialog = byId("question");
  const inputs = html("fieldset", { class: "stack" }, body);
  const status = html("div", { role: "status" }, notice && html("p", { class: "notice" }, notice));
  const submit = html("button", { class: "primary" }, verb);
  const cancel = html("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const isOpen = () => dialog.open && status.isConnected;

  function showBusy(busy, message) {
    inputs.disabled = busy;
    submit.setAttribute("aria-disabled", busy);
    cancel.textContent = busy && !isLocal ? "Close" : "Cancel";
    patch(status, message);
  }
  async function onsubmit(event) {
    event.preventDefault();
    if (inputs.disabled) return;
    const values = Object.fromEntries(new FormData(event.target));
    submit.focus();
    const caution = !isLocal && " If you close this, it may still happen.";
    showBusy(true, muted("Waiting for the daemon…", caution));
    try {
      const next = await act(values, isOpen);
      showBusy(false, "");
      if (!isOpen()) tell(next ? `not done. ${next.notice}` : "done.");
      else if (next) ask(next);
      else dialog.close();
    } catch (error) {
      const isUnsure = error.mayHaveHappened && !isLocal;
      const why = `${error.message}${isUnsure ? " It may have happened all the same." : ""}`;
      showBusy(false, html("p", { class: "error", role: "alert" }, why));
      if (!isOpen()) tell(why);
    }
  }
  const tell = (text) => isLocal || report(`${title}: ${text}`);
  dialog.onclose = () => inputs.disabled && tell("it has been sent, and may still happen.");
  dialog.replaceChildren(html("form", { class: "stack", onsubmit },
    html("h2", { id: "question-title" }, title), inputs, status,
    html("div", { class: "row" }, submit, cancel)));
  if (dialog.open) cancel.focus();
  else dialog.showModal();
}
