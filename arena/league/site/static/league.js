// Signs in by a link, shows times in the reader's zone, and keeps the parts of a page that are
// marked `data-live` up to date. The page works without it.

const FOCUSABLE = "a[href], button, input:not([type=hidden]), select, summary, pre, [tabindex]";
const SCROLLING = ".scroll, pre";
const DOUBLE_CLICK_MS = 1500;
const CSRF_VALUE = /name="csrf_token" value="[^"]*"/g;
const PLACE = / \(\d+\)$/;
const TIME = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short" });
const served = new Map();
const sent = new WeakMap();

const asServed = (part) => part.innerHTML.replace(CSRF_VALUE, "");

// A chosen file cannot be carried over, a list that is open would snap shut, and an error that
// is being copied would be let go.
function isInUse(part) {
  const chosenFile = [...part.querySelectorAll("input[type=file]")].some((input) => input.value);
  const picking = CSS.supports("selector(:open)") ? "select:open" : "select:focus";
  const copying = !getSelection().isCollapsed && [...part.querySelectorAll("pre")].some((pre) => getSelection().containsNode(pre, true));
  return chosenFile || copying || part.querySelector(picking) !== null;
}

// What the reader has done to the part outlasts its replacement: focus, scrolling, open details.
function replacePart(part, fresh) {
  const all = (selector) => [...part.querySelectorAll(selector)];
  const focused = all(FOCUSABLE).indexOf(document.activeElement);
  const label = (element) => element.getAttribute("href") ?? element.getAttribute("aria-label");
  const focusedLabel = focused < 0 ? null : label(document.activeElement);
  const scrolled = all(SCROLLING).map((box) => [box.scrollLeft, box.scrollTop]);
  const open = all("details").map((details) => details.open);
  const chosen = all("select").map((select) => select.selectedOptions[0]?.text.replace(PLACE, ""));

  part.innerHTML = fresh.innerHTML;
  showLocalTimes(part);
  all("details").forEach((details, index) => (details.open = open[index] ?? false));
  all("select").forEach((select, index) => {
    const option = [...select.options].find(({ text }) => text.replace(PLACE, "") === chosen[index]);
    if (option) option.selected = true;
  });
  all(".map").forEach(addHeatMap);
  all(".row-choice").forEach(showRow);
  all(SCROLLING).forEach((box, index) => scrolled[index] && box.scrollTo(...scrolled[index]));
  const same = focusedLabel && all(FOCUSABLE).find((element) => label(element) === focusedLabel);
  (same || all(FOCUSABLE)[focused])?.focus({ preventScroll: true });
}

function markOwnRows() {
  const own = document.getElementById("results")?.dataset.own;
  for (const name of own ? document.querySelectorAll("#results tbody th") : []) {
    if ((name.querySelector("bdi")?.title ?? name.firstChild.textContent) === own) name.parentElement.classList.add("own");
  }
}

function showLocalTimes(part) {
  for (const time of part.querySelectorAll("time")) time.textContent = TIME.format(new Date(time.dateTime));
}

// The organiser's form comes in UTC.
function showLocalDeadline({ deadline, zone }) {
  const when = new Date(`${deadline.defaultValue}Z`);
  if (deadline.defaultValue) deadline.value = new Date(when - 60_000 * when.getTimezoneOffset()).toISOString().slice(0, 16);
  zone.value = TIME.resolvedOptions().timeZone;
}

// The secret leaves the address first, so that going back does not find it.
function signIn(form) {
  const link = form.elements.link;
  link.value ||= location.hash.slice(1);
  history.replaceState(null, "", form.action);
  if (!link.value) return;
  link.type = "hidden";
  form.replaceChildren(link, form.elements.csrf_token, "Signing you in…");
  form.submit();
}

async function refresh() {
  const notice = document.getElementById("offline");
  try {
    // An address that names no contest leads to the next one when a deadline passes.
    const address = new URL(location.href);
    if (document.body.dataset.contest) address.searchParams.set("contest", document.body.dataset.contest);
    const response = await fetch(address, { signal: AbortSignal.timeout(20_000) });
    if (!response.ok && response.status !== 403) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok) return document.body.replaceWith(page.body); // the link no longer works
    for (const fresh of page.querySelectorAll("[data-live]")) {
      const part = document.getElementById(fresh.id);
      if (!part || served.get(part.id) === asServed(fresh)) continue;
      if (isInUse(part)) continue;
      served.set(part.id, asServed(fresh));
      replacePart(part, fresh);
    }
    // A form that gave a file led to no new page, so what it had to say comes with this one.
    const said = [...page.querySelectorAll(".notice.done")];
    notice.after(...said);
    said[0]?.scrollIntoView({ block: "nearest" });
    markOwnRows();
    notice.hidden = true;
  } catch {
    notice.textContent = "The league is not answering, so this page may be out of date. It keeps trying.";
    notice.hidden = false;
  }
}

async function keepUpToDate(seconds) {
  while (document.body.dataset.pace) {
    const pause = document.querySelector("[data-hurry]") ? 1 : seconds;
    await new Promise((resolve) => setTimeout(resolve, 1000 * pause));
    if (!document.hidden) await refresh();
  }
}

document.addEventListener("submit", (event) => {
  // Links are shown once, so a second click must not take the place of the first one's answer.
  const form = event.target;
  const question = form.dataset.confirm;
  if (performance.now() - sent.get(form) < DOUBLE_CLICK_MS || (question && !confirm(question))) event.preventDefault();
  else if (form.method === "post") sent.set(form, performance.now());
});
document.addEventListener("change", ({ target }) => {
  const most = target.dataset.mostMb;
  if (!most) return;
  target.setCustomValidity(target.files[0]?.size > most * 1e6 ? `This file is larger than the limit of ${most} MB.` : "");
  if (target.value) target.reportValidity();
});
document.getElementById("link")?.select();
document.querySelectorAll("[data-live]").forEach((part) => served.set(part.id, asServed(part)));
document.querySelectorAll("#join form").forEach(signIn);
document.querySelectorAll("[name=zone]").forEach((zone) => showLocalDeadline(zone.form.elements));
showLocalTimes(document);
markOwnRows();
keepUpToDate(Number(document.body.dataset.pace));
