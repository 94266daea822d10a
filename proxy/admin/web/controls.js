// The editor's controls. Each shows a value, and reports what is typed. Text that means the value
// already is left as it is, so that showing the form again never disturbs typing.

import { html } from "./dom.js";
import { same } from "./draft.js";

/** @typedef {(value: any) => void} Setter It gets undefined for a value that is to be left out. */

/**
 * @typedef {object} Format
 * @property {(text: string) => any} read Text that it cannot read comes back as it is.
 * @property {(value: any) => string} [write]
 * @property {(value: any) => boolean} [isValid]
 * @property {string} [tag]
 */

/** @type {Format} */
export const TEXT = { read: (text) => text.trim() || undefined };

/** @type {Format} */
export const INTEGER = {
  read: (text) => (/^\s*-?\d{1,15}\s*$/.test(text) ? Number(text) : TEXT.read(text) && text),
  isValid: (value) => typeof value !== "string",
};

/** @type {(label: any, value: any, format: Format, set: Setter, attributes?: object) => any} */
export function textField(label, value, format, set, attributes = {}) {
  const { read, write = String, isValid = () => true, tag = "input" } = format;
  return html("label", {}, html("span", {}, label), html(tag, {
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    "aria-invalid": String(!isValid(value)),
    oninput: ({ target }) => set(read(target.value)),
    show(input) {
      if (!same(read(input.value), value)) input.value = value === undefined ? "" : write(value);
    },
    ...attributes,
  }));
}

/**
 * An option is a value, or a value and its text. The value "" stands for none.
 * @type {(label: string, value: any, options: (string | string[])[], set: Setter) => any}
 */
export const menu = (label, value, options, set) =>
  html("label", {}, label, html("select", {
    oninput: ({ target }) => set(target.value || undefined),
    show: (select) => { select.value = value ?? ""; },
  }, options.map((option) => [option].flat()).map(([one, text]) =>
    html("option", { value: one }, text ?? one))));

/** @type {(label: any, isOn: boolean, set: (isOn: boolean) => void) => any} */
export const checkbox = (label, isOn, set) =>
  html("label", { class: "check" }, html("input", {
    type: "checkbox",
    oninput: ({ target }) => set(target.checked),
    show: (box) => { box.checked = isOn; },
  }), label);

/**
 * A menu for each name in `order`, and one to add another. A name that is picked again changes
 * places with the one that it replaces.
 * @type {(labels: string[], order: string[], names: string[], set: Setter) => any}
 */
export function orderMenus([first, later], order, names, set) {
  const known = [...new Set([...names, ...order])];
  return [...order, ""].slice(0, known.length).map((name, slot) =>
    menu(slot === 0 ? first : later, name, [["", "none"], ...known], (picked) => {
      const swapped = order.map((other) => (other === picked ? name : other));
      swapped[slot] = picked;
      set(swapped.filter(Boolean));
    }));
}

/**
 * @typedef {object} List
 * @property {string} noun
 * @property {any[]} items
 * @property {object} fresh What an item starts as.
 * @property {(item: any, change: (fields: object) => void) => any} controls
 * @property {boolean} [isOrdered]
 */

/** @type {(list: List, set: Setter) => any} A group of controls for each item. */
export function listEditor({ noun, items, fresh, controls, isOrdered }, set) {
  /** The button may be gone afterwards, so the focus goes to the item at `index`, or to "Add". */
  const button = (text, label, next, index) => html("button", {
    type: "button",
    class: "admin",
    "aria-label": label,
    onclick({ target }) {
      const list = target.closest(".items");
      set(next());
      list.children[index].querySelector("input, select, button").focus();
    },
  }, text);
  const group = (item, index) => {
    const name = `${noun} ${index + 1}`;
    const change = (fields) => set(items.with(index, Object.fromEntries(
      Object.entries({ ...item, ...fields }).filter(([, value]) => value !== undefined))));
    const raised = () => items.toSpliced(index - 1, 2, item, items[index - 1]);
    return html("fieldset", { class: "item stack", "aria-label": name }, controls(item, change),
      html("div", { class: "row" },
        isOrdered && index > 0 && button("Move up", `Move up ${name}`, raised, index - 1),
        button("Remove", `Remove ${name}`, () => items.toSpliced(index, 1), index)));
  };
  return html("div", { class: "items stack" }, items.map(group),
    html("div", {}, button(`Add a ${noun}`, false, () => [...items, fresh], items.length)));
}
