// The search box. It finds a job by any of its ids, and takes other text for a part of a name.

import { addressOf } from "./address.js";
import { byId } from "./dom.js";

/** Each of these ids has the RM's timestamp and the application's number. */
const KINDS = "application|appattempt|container|job|attempt|task|dag|vertex";
const ID = String.raw`(?:${KINDS})_(?:e\d+_)?(\d+)_`;

/**
 * The first id in a text, such as a URL or a line of a log.
 * @returns {{id: string, container?: string} | null} `id` is the application's.
 */
export function findId(text) {
  const plain = text.toLowerCase().replaceAll("%5f", "_");
  const joined = plain.replace(/[\s\p{Cf}]/gu, "");
  // YARN prints at least four digits, so with fewer the id may have been broken across lines.
  const match = plain.match(`${ID}(\\d{4,})`) ?? joined.match(`${ID}(\\d+)`);
  if (!match) return null;
  const [, timestamp, number] = match;
  const container = match.input.match(`container_(?:e\\d+_)?${timestamp}_${number}_\\d+_\\d+`);
  return { id: `application_${timestamp}_${number.padStart(4, "0")}`, container: container?.[0] };
}

const form = byId("search");

form.onsubmit = (event) => {
  event.preventDefault();
  const text = form.elements.text.value.trim();
  const found = findId(text);
  location.hash = found ? addressOf("job", found) : addressOf("jobs", { name: text });
  form.reset();
};

addEventListener("keydown", (event) => {
  const isBusy = document.activeElement?.closest("input, select, textarea, dialog");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || isBusy) return;
  event.preventDefault();
  form.elements.text.focus();
});
