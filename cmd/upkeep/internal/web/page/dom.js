// Views build plain elements with h, and show patches them into the page. No
// string is ever parsed as markup.

// h("a.link.quiet", {href}, "text", child). Children may be nested lists; false,
// null and "" are left out. Attributes that begin with -- are CSS variables.
export function h(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = ["svg", "use"].includes(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) {
      if (key.startsWith("--")) element.style.setProperty(key, value);
      else if (value != null && value !== false) element.setAttribute(key, value);
    }
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const icon = (name) => h("svg.icon", { "aria-hidden": true }, h("use", { href: `#i-${name}` }));

// show makes parent's children equal to these, but keeps the elements that are
// there, and with them focus, scroll, selection and what has been typed.
export function show(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, h("div", children));
  // Moving an element, as when its row sorts elsewhere, blurs it.
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

const kind = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

function patchChildren(parent, model) {
  const spare = Map.groupBy(parent.childNodes, kind);
  const children = [...model.childNodes].map((wanted) => {
    const node = spare.get(kind(wanted))?.shift();
    return node ? patch(node, wanted) : wanted;
  });
  for (const nodes of spare.values()) nodes.forEach((node) => node.remove());
  let at = parent.firstChild;
  for (const child of children) {
    if (child === at) at = at.nextSibling;
    else parent.insertBefore(child, at);
  }
}

function patch(node, model) {
  if (node.isEqualNode(model)) return node;
  if (node.nodeType === Node.TEXT_NODE) {
    node.data = model.data;
    return node;
  }
  for (const name of node.getAttributeNames()) {
    if (!model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (name === "style") node.style.cssText = value; // The policy forbids the attribute.
    else if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  if (node instanceof HTMLInputElement && node.value !== model.value) node.value = model.value;
  patchChildren(node, model);
  return node;
}
