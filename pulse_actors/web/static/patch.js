// Brings the page in line with a fresh copy of itself, and leaves alone whatever the reader is in the middle of.

const MAX_TOUCHED = 30;
const touched = [];

const callbacks = {
  beforeNodeAdded: (node) => void (node.matches?.(".item") && node.classList.add("new")),
  // What the reader has typed or chosen stays, and so does a section that they have opened or closed.
  beforeNodeMorphed: (node, fresh) => !(node.isEqualNode(fresh) || isEdited(node, fresh)),
  beforeAttributeUpdated: (name) => name !== "open",
};

function isEdited(node, fresh) {
  if (!node.matches?.("input, select")) return false;
  const served = node.options ? (node.querySelector("[selected]") ?? node.options[0]).value : node.defaultValue;
  return node.value !== served && node.value !== fresh.value;
}

export function patch(fresh) {
  const focused = document.activeElement;
  const around = [focused.closest("article"), document.getElementById("main")];
  document.title = fresh.title;
  steadily(() => {
    for (const id of ["top", "main"]) Idiomorph.morph(document.getElementById(id), fresh.getElementById(id), { callbacks });
  });
  if (focused === document.body) return;
  // If the focused control has gone, the keyboard carries on from its card.
  const canFocus = (node) => node?.isConnected && !node.disabled && node.getClientRects().length;
  [focused, ...around].find(canFocus).focus({ preventScroll: true });
}

/** Note that the reader has acted on the item that holds this node. */
export function touch(node) {
  const id = node.closest(".item")?.id;
  if (id) touched.push(id);
}

export function forgetTouched() {
  touched.length = 0;
}

/** The ids of the items that a list should go on showing, even if newer ones or its filter would now leave them out. */
export function itemsInUse() {
  const active = [...document.querySelectorAll(".item:is(:hover, :focus-within)")].map((item) => item.id);
  return [...new Set([...active, ...touched.slice(-MAX_TOUCHED)])];
}

/** Make a change, then scroll so that the item being worked on, pointed at or read is where it was. */
function steadily(change) {
  const items = [...document.querySelectorAll("article")].filter(isInView);
  const anchor =
    items.find((item) => item.matches(":hover")) ??
    items.find((item) => item.matches(":focus-within")) ??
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
