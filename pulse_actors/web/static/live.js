// Keeps the page current, and sends its buttons' forms without leaving it. Every page also works without this.

import { lockUnread, markRead } from "./approval.js";
import { handleKey } from "./keys.js";
import { forgetTouched, itemsInUse, patch, touch } from "./patch.js";

const PERIOD = 2000;
const BUSY_PERIOD = 250;
const TOAST = 10000;

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const problemIn = (page) => page.getElementById("problem")?.textContent ?? "The dashboard ran into an error.";
const UNREACHABLE = "The dashboard isn't answering. Is pulse-actors web still running?";

let latest = 0;
let pressing = false;
let toastTimer;
let sending = Promise.resolve();
let unsent = 0;

function show(id, text) {
  const element = document.getElementById(id);
  if (element.textContent !== text) element.textContent = text;
}

function toast(text) {
  show("toast", text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show("toast", ""), TOAST);
}

async function refresh() {
  const mine = ++latest;
  const address = new URL(location);
  const kept = itemsInUse();
  if (kept.length) address.search += `&keep=${kept.join("+")}`; // searchParams would rewrite bytes that aren't UTF-8
  let response, fresh;
  try {
    response = await fetch(address);
    fresh = await parse(response);
  } catch {
    return show("connection", UNREACHABLE);
  }
  if (mine !== latest || pressing || itemsInUse().some((id) => !kept.includes(id) && !fresh.getElementById(id))) return;
  const stale = !response.ok && !document.getElementById("problem");
  show("connection", stale ? `This page is out of date: ${problemIn(fresh)}` : "");
  if (!response.ok) return;
  lockUnread(fresh);
  patch(fresh);
}

async function send(action) {
  const address = --unsent ? `${action}${action.includes("?") ? "&" : "?"}more=1` : action;
  try {
    const response = await fetch(address, { method: "POST", headers: { accept: "text/plain" } });
    toast(response.ok ? await response.text() : problemIn(await parse(response)));
  } catch {
    return toast(UNREACHABLE);
  }
  if (!unsent) refresh();
}

/** Apply a list's filters without loading a new page, so that the keyboard stays on the control. */
function filter(form) {
  const chosen = [...new FormData(form)].filter(([, value]) => value);
  history.pushState(null, "", `${form.getAttribute("action")}?${new URLSearchParams(chosen)}`);
  forgetTouched();
  refresh();
}

/** After Back, the controls must show the address's filters and not the reader's last choice. */
function restore() {
  for (const form of document.querySelectorAll("form[data-live]")) form.reset();
  forgetTouched();
  refresh();
}

async function keepCurrent() {
  await new Promise((wake) => setTimeout(wake, document.querySelector("[aria-busy]") ? BUSY_PERIOD : PERIOD));
  if (!document.hidden) await refresh();
  keepCurrent();
}

addEventListener("submit", (event) => {
  const { method, action, dataset } = event.target;
  if (method !== "post") return;
  event.preventDefault();
  if (dataset.confirm && !confirm(dataset.confirm)) return;
  touch(event.target);
  unsent++;
  sending = sending.then(() => send(action)); // in order, so that an Undo never overtakes its rating
});
addEventListener("click", (event) => {
  // By the second half of a double click, another button may be under the pointer.
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  else if (event.target.closest(".unread button")) markRead(event.target.closest("[data-version]"));
});
addEventListener("change", ({ target }) => target.form?.matches("[data-live]") && filter(target.form));
addEventListener("popstate", restore);
addEventListener("pageshow", (event) => event.persisted && restore());
addEventListener("beforeunload", (event) => unsent && event.preventDefault());
addEventListener("keydown", handleKey);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("pointerdown", (event) => (pressing = event.button === 0));
for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(name, () => (pressing = false));

const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token"); // the cookie has taken over
  history.replaceState(null, "", address);
}
keepCurrent();
