// Keeps the page current, and sends its buttons' forms without leaving it. Every page also works without this.

import { patch, steadily } from "./patch.js";

const PERIOD = 2000;
const TOAST = 6000;

const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const problemIn = (page) => page.getElementById("problem")?.textContent ?? "The dashboard ran into an error.";
const UNREACHABLE = "The dashboard isn't answering. Is pulse-actors web still running?";

let latest = 0;
let pressing = false;
let toastTimer;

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
  let response, fresh;
  try {
    response = await fetch(location.href);
    fresh = await parse(response);
  } catch {
    return show("connection", UNREACHABLE);
  }
  if (mine !== latest || pressing) return;
  const stale = !response.ok && !document.getElementById("problem");
  show("connection", stale ? `This page is out of date: ${problemIn(fresh)}` : "");
  if (!response.ok) return;
  document.title = fresh.title;
  steadily(() => ["top", "main"].forEach((id) => patch(document.getElementById(id), fresh.getElementById(id))));
}

async function send(form) {
  try {
    const response = await fetch(form.action, { method: "POST", redirect: "manual" });
    toast(response.type === "opaqueredirect" ? form.dataset.done : problemIn(await parse(response)));
  } catch {
    return toast(UNREACHABLE);
  }
  form.closest("[data-frozen]")?.removeAttribute("data-frozen");
  await refresh();
}

async function keepCurrent() {
  if (!document.hidden) await refresh();
  setTimeout(keepCurrent, PERIOD);
}

addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  event.preventDefault();
  send(event.target);
});
addEventListener("pointerdown", (event) => (pressing = event.button === 0));
for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(name, () => (pressing = false));

const address = new URL(location);
if (address.searchParams.has("token")) {
  address.searchParams.delete("token"); // the cookie has taken over
  history.replaceState(null, "", address);
}
setTimeout(keepCurrent, PERIOD);
