// Makes elements. Strings only ever become text nodes, so nothing from a user's file is read as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
export function present(children) {
  return children.flatMap((child) => (child ? [child] : []));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {Child[]} children
 */
export function html(tag, classes, ...children) {
  const element = document.createElement(tag);
  element.className = classes;
  element.append(...present(children));
  return element;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, String(value));
  }
  element.append(...present(children));
  return element;
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {() => void} action
 */
export function clickable(element, action) {
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {string} text
 * @param {string} title
 * @param {() => void} action
 */
export function button(text, title, action) {
  const element = clickable(html("button", "", text), action);
  element.title = title;
  element.setAttribute("aria-label", title);
  return element;
}

/**
 * @param {string} title
 * @param {string[]} options
 * @param {(index: number) => void} choose
 */
export function choice(title, options, choose) {
  const element = html("select", "", ...options.map((option) => html("option", "", option)));
  element.title = title;
  element.addEventListener("change", () => {
    choose(element.selectedIndex);
    element.blur();
  });
  return element;
}

/**
 * @param {string} classes
 * @param {string} title
 * @param {Child[]} extras Shown beside the title.
 * @param {Child[]} body
 */
export function panel(classes, title, extras, ...body) {
  return html("section", `panel ${classes}`, html("h2", "", html("span", "", title), ...extras), ...body);
}

/**
 * Scrolls as little as it takes to show a stretch, with a margin.
 * @param {HTMLElement} scroller
 * @param {number} top
 * @param {number} bottom
 */
export function reveal(scroller, top, bottom) {
  const margin = Math.min(40, scroller.clientHeight / 4);
  if (top - margin < scroller.scrollTop || bottom + margin > scroller.scrollTop + scroller.clientHeight) {
    scroller.scrollTop = (top + bottom - scroller.clientHeight) / 2;
  }
}

/** @param {number} number */
export function thousands(number) {
  return number.toLocaleString("en-US");
}
