// Elements are built from nodes and text, never from markup, so a file's name stays text.

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") styled(node, value);
    else if (name.startsWith("on")) node[name] = value;
    else if (value instanceof Promise) value.then((settled) => node.setAttribute(name, settled));
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const element = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svgElement = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
}

/** Returns a function that runs `draw` only if its argument differs from the last one. */
export function whenChanged(draw) {
  let last;
  return (value) => {
    const key = JSON.stringify(value);
    if (key === last) return;
    last = key;
    draw(value);
  };
}

/** Runs `draw`, and gives the focus back to the element with the same `data-key`. */
export function keepingFocus(parent, draw) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  draw();
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** Returns the function that fills a <select> with names. */
export const options = (select, label) =>
  whenChanged((names) => select.replaceChildren(...names.map((name) => element("option", { value: name }, label(name)))));

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** A letter's shortcut: not with a modifier, and not again while it is held. */
export const plainKey = ({ key, ctrlKey, metaKey, altKey, repeat }) =>
  ctrlKey || metaKey || altKey || repeat ? null : key.toLowerCase();

/** Makes a group one tab stop, within which the arrows move. `columns` gives a row's length. */
export function arrowKeys(group, selector, columns = () => 1) {
  const items = () => [...group.querySelectorAll(selector)];
  group.addEventListener("focusin", ({ target }) => {
    if (target.matches(selector)) for (const item of items()) item.tabIndex = item === target ? 0 : -1;
  });
  group.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key] || event.altKey || event.metaKey) return;
    const [across, down] = ARROWS[event.key];
    items()[items().indexOf(event.target) + across + down * columns()]?.focus();
    event.preventDefault();
  });
}

export const columnsOf = (grid) => getComputedStyle(grid).gridTemplateColumns.split(" ").length;
