// Making and updating elements. A string only ever becomes a text node or an attribute's value.
/** @import {Child, View} from "./types.js" */

const UNFOLD_STEP = 100;

/**
 * @param {string} tag With any classes, as in "p.note".
 * @param {Child[]} children
 */
export function el(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.className = classes.join(" ");
  for (const child of children) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, string>} attributes
 */
export function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | null}
 */
export function targetOf(event, selector) {
  return event.target instanceof Element ? event.target.closest(selector) : null;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function extent(part, whole) {
  return `${whole ? Math.min(100, (100 * part) / whole).toFixed(1) : 0}%`;
}

/**
 * A bar, for beside the same figures in words.
 * @param {number} used
 * @param {number} total
 */
export function meter(used, total) {
  const fill = el(used > total ? "i.over" : "i");
  fill.style.width = extent(used, total);
  return el("span.meter", fill);
}

/**
 * A list that shows its first items, and a button for more.
 * @template T
 * @param {View} view
 * @param {{id: string, length: number}} fold
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} row
 */
export function foldedList(view, fold, items, row) {
  const length = view.lengths.get(fold.id) ?? fold.length;
  const rest = items.length - length;
  const words = rest > UNFOLD_STEP ? `${UNFOLD_STEP} more of ${rest}` : `${rest} more`;
  const more = withAttributes(el("button.more", `Show ${words}`), {
    "data-fold": fold.id,
    "data-length": String(length + UNFOLD_STEP),
  });
  return el("ul.rows", ...items.slice(0, length).map(row), rest > 0 && el("li", more));
}

/**
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    // The page's policy forbids setting a style as an attribute.
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
}

/**
 * @param {Element} parent
 * @param {Node[]} children
 */
function patchChildren(parent, children) {
  const olds = [...parent.childNodes];
  children.forEach((fresh, index) => {
    const old = olds[index];
    if (!old) {
      parent.append(fresh);
    } else if (
      old instanceof HTMLElement &&
      fresh instanceof HTMLElement &&
      old.tagName === fresh.tagName
    ) {
      if (old.isEqualNode(fresh)) return;
      copyAttributes(old, fresh);
      patchChildren(old, [...fresh.childNodes]);
    } else if (!old.isEqualNode(fresh)) {
      old.replaceWith(fresh);
    }
  });
  for (const old of olds.slice(children.length)) old.remove();
}

/**
 * A selector that finds this control again after an update, if it is still there.
 * @param {Element | null} control
 */
export function selectorOf(control) {
  const name = ["href", "data-tenant", "data-fold"].find((each) => control?.hasAttribute(each));
  return name && `[${name}="${CSS.escape(control?.getAttribute(name) ?? "")}"]`;
}

/**
 * Gives an element these children by changing only what differs, so that news from the cluster
 * does not cost the reader their focus, their selection or their place.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function update(parent, ...children) {
  const focused = parent.contains(document.activeElement) && selectorOf(document.activeElement);
  patchChildren(parent, [...el("div", ...children).childNodes]);
  if (focused && !document.activeElement?.matches(focused)) {
    /** @type {HTMLElement | null} */ (parent.querySelector(focused))?.focus({
      preventScroll: true,
    });
  }
}
