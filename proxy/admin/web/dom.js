// Building and updating elements. Strings only ever become text nodes, never markup.

/** `show` gets the element once it has its children, to set what no attribute does: its value. */
const HANDLERS = ["onclick", "oninput", "onsubmit", "show"];

/** @type {(id: string) => any} */
export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of present(children)) element.append(child);
  element.show?.(element);
  return element;
}

/**
 * An element. Children may be nested in arrays; false, null and "" are left out.
 * @type {(tag: string, attributes: Record<string, any>, ...children: any[]) => any}
 */
export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function update(node, model) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (node.data !== model.data) node.textContent = model.data;
    return;
  }
  for (const name of node.getAttributeNames()) {
    // It is the reader who opens and closes a <details>.
    if (!model.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  for (const name of HANDLERS) node[name] = model[name];
  patch(node, [...model.childNodes]);
  node.show?.(node);
}

/** Names each node by its data-key, or else by its place among those with the same tag. */
function identify(nodes) {
  const counts = new Map();
  return new Map(nodes.map((node) => {
    const kind = `${node.nodeName} ${node.dataset?.key ?? ""}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [`${kind} ${counts.get(kind)}`, node];
  }));
}

/** Gives `parent` these children. Nodes that it has are kept, and with them focus and selection. */
export function patch(parent, ...children) {
  const had = identify([...parent.childNodes]);
  const wanted = identify(present(children).map((c) => (c instanceof Node ? c : new Text(c))));
  for (const [name, node] of had) {
    if (!wanted.has(name)) node.remove();
  }
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  let next = parent.firstChild;
  for (const [name, model] of wanted) {
    const node = had.get(name) ?? model;
    if (node !== model) update(node, model);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  // A node that is moved loses the focus.
  if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
}
