// The views' addresses, which stand after the "#": a view's name, and what it is to show.

/** @typedef {{view: string, query: Record<string, string>}} Address */

/** @type {(fields: Record<string, any>) => string} Fields without a value are left out. */
export function queryOf(fields) {
  const pairs = Object.entries(fields).filter(([, value]) => value)
    .map(([key, value]) => `${key}=${encodeURIComponent(value)}`);
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}

/** @type {(view: string, query?: Record<string, any>) => string} */
export const addressOf = (view, query = {}) => `#${view}${queryOf(query)}`;

/** @returns {Address} */
export function currentAddress() {
  const [, view, query] = /^#?([^?]*)(.*)$/.exec(location.hash);
  return { view, query: Object.fromEntries(new URLSearchParams(query)) };
}
