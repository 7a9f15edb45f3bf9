// Brings the page in line with a fresh copy of itself, and leaves alone whatever the reader is in the middle of.

/** Nodes that stay keep their focus, selection and open details. They are matched by id, or else in order. */
export function patch(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  // What waits for approval must not turn into something else between being read and being approved.
  if (node.hasAttribute("data-frozen") && fresh.hasAttribute("data-frozen")) return;
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  patchChildren(node, fresh);
}

function patchChildren(parent, fresh) {
  const unmatched = new Set(parent.childNodes);
  const wanted = [...fresh.childNodes].filter((child) => !isGap(child)).map((child) => {
    const old = [...unmatched].find((each) => !isGap(each) && each.nodeName === child.nodeName && each.id === child.id);
    if (!old) {
      if (child.matches?.(".item")) child.classList.add("new");
      return child;
    }
    unmatched.delete(old);
    patch(old, child);
    return old;
  });
  for (const old of unmatched) {
    if (!isInUse(old)) old.remove();
  }
  let next = parent.firstChild;
  for (const child of wanted) {
    while (unmatched.has(next)) next = next.nextSibling;
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/** White space between items, which would pair up wrongly when one is added and push the others out of order. */
function isGap(node) {
  return node.nodeType === Node.TEXT_NODE && !node.data.trim() && Boolean(node.nextSibling?.id || node.previousSibling?.id);
}

function isInUse(node) {
  if (!node.matches?.(".item")) return false;
  return node.matches(":hover, :focus-within") || Boolean(node.querySelector("details[open]"));
}

/** Make a change, then scroll so that the item being pointed at, worked on or read is where it was. */
export function steadily(change) {
  const items = [...document.querySelectorAll("article")].filter(isInView);
  const anchor =
    items.find((item) => item.matches(":hover")) ??
    items.find((item) => item.querySelector(":focus-visible, details[open]")) ??
    (scrollY > 0 ? items[0] : undefined);
  const before = anchor?.getBoundingClientRect().top;
  change();
  const shift = anchor?.isConnected ? anchor.getBoundingClientRect().top - before : 0;
  if (shift) {
    document.body.style.minHeight = `${Math.ceil(scrollY + shift + innerHeight)}px`; // room to scroll a short page
    scrollBy(0, shift);
  }
}

function isInView(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}
