// Shows a long list a page at a time, so that the document stays small.

import { html } from "./dom.js";
import { number } from "./widgets.js";

export class Pager {
  /**
   * @param {string} noun In the plural.
   * @param {number} size
   * @param {() => void} redraw
   */
  constructor(noun, size, redraw) {
    this.noun = noun;
    this.size = size;
    this.redraw = redraw;
    this.page = 0;
  }

  /** @type {(items: any[]) => {shown: any[], controls: any}} */
  cut(items) {
    const last = Math.max(Math.ceil(items.length / this.size) - 1, 0);
    this.page = Math.min(this.page, last);
    const start = this.page * this.size;
    const shown = items.slice(start, start + this.size);
    const button = (text, page) => html("button", {
      "aria-label": `${text} ${this.noun}`,
      "aria-disabled": String(page === this.page),
      onclick: () => {
        this.page = page;
        this.redraw();
      },
    }, text);
    const controls = last > 0 && html("div", { class: "row", "data-key": "pager" },
      html("span", { class: "muted push" },
        `${number(start + 1)} to ${number(start + shown.length)} of ${number(items.length)}`),
      button("Previous", Math.max(this.page - 1, 0)),
      button("Next", Math.min(this.page + 1, last)));
    return { shown, controls };
  }
}
