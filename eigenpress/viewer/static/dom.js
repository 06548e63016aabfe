// Building elements. Strings only ever become text nodes, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(element, children);
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label, onclick, attributes = {}) {
  return html("button", { type: "button", onclick, ...attributes }, label);
}

export function downloadLink(label, href, kind = "") {
  return html("a", { href, download: true, class: `button ${kind}`, "data-focus": label }, label);
}

/** Like replaceChildren, but takes nested lists and leaves out null and false. */
export function setChildren(element, ...children) {
  element.replaceChildren(
    ...children.flat(Infinity).filter((child) => child != null && child !== false),
  );
  return element;
}

/** Show a message in a live region, or hide the region. An unchanged message is not read out again. */
export function say(element, message) {
  if (element.textContent !== (message || "")) element.textContent = message || "";
  element.hidden = !message;
}

/** Replace the children and keep the keyboard on the control with the same data-focus. */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement.dataset.focus;
  setChildren(element, children);
  if (focused)
    element.querySelector(`[data-focus="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}
