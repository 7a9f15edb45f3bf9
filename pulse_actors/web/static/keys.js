// Moving through a list and rating its items from the keyboard. A form names the keys that send it in `data-key`.

const rated = [];
const current = () => document.activeElement.closest(".item");

function go(item) {
  item?.focus({ preventScroll: true });
  item?.scrollIntoView({ block: "nearest" });
}

function move(step) {
  const stops = [...document.querySelectorAll(".item, .pager [rel=next]")];
  const place = stops.findIndex((stop) => stop.contains(document.activeElement));
  go(place < 0 ? stops.find((stop) => stop.getBoundingClientRect().top > 0) : stops[place + step]);
}

function rate(key) {
  const item = current();
  const form = item?.querySelector(`form[data-key~="${key}"]`);
  if (!form) return;
  form.requestSubmit();
  rated.push(item.id);
  move(1);
}

function undo() {
  const item = document.getElementById(rated.pop()) ?? current();
  go(item);
  item?.querySelector("form[data-key=z]")?.requestSubmit();
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  u: rate,
  x: rate,
  m: rate,
  z: undo,
  o: () => current()?.querySelector("a.open")?.click(),
  "/": () => document.querySelector("[role=search] input")?.focus(),
};

export function handleKey(event) {
  const action = KEYS[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) return;
  event.preventDefault();
  if (!event.repeat || "jk".includes(event.key)) action(event.key);
}
