// What the sections share: numbers in words, sub-clusters' colours, bars, and a question dialog.

import { byId, html, svg } from "./dom.js";

const COLOURS = 8;
const colours = new Map();

/** The class that paints a sub-cluster. An id keeps the colour that it is first given. */
export function colourOf(id) {
  if (!colours.has(id)) colours.set(id, `colour-${colours.size % COLOURS}`);
  return colours.get(id);
}

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

export const number = (value) => value?.toLocaleString("en", { maximumFractionDigits: 1 }) ?? "–";

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function memory(mb) {
  if (mb === null) return "–";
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

/** `parts` are {id, value}, here and below. */
export const legend = (parts) =>
  html("p", { class: "legend" }, parts.map(({ id, value }) =>
    html("span", {}, named(id), " ", html("b", {}, number(value)), " ")));

/** The parts side by side, on a track whose length is `full`. It only repeats what text says. */
export function bar(parts, full) {
  let start = 0;
  const pieces = parts.filter(({ value }) => value > 0).map(({ id, value }) => {
    const x = `${(100 * start) / full}%`;
    start += value;
    const width = `${(100 * value) / full}%`;
    return svg("rect", { class: colourOf(id), x, width, height: "100%" });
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

/** Opens a dialog. `act` gets its fields by name; if it throws, the dialog stays and says why. */
export function ask({ title, body, verb, act }) {
  const dialog = byId("question");
  const failure = html("p", { class: "error", role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await act(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      failure.textContent = error.message;
    }
  }
  dialog.replaceChildren(html("form", { class: "stack", onsubmit },
    html("h2", { id: "question-title" }, title), body, failure,
    html("div", { class: "row" },
      html("button", { class: "primary" }, verb),
      html("button", { type: "button", onclick: () => dialog.close() }, "Cancel"))));
  dialog.showModal();
}
