// Keeps the page current: on each change the server renders it again, and the differences are patched in.

/** What the person did to an element, which the server knows nothing of. */
const THEIRS = new Set(["open", "aria-busy", "style"]);

// A form's fields hide its own properties, and ours have fields named "id" and "remove".
const idOf = (node) => node.getAttribute?.("id");

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  if (old.matches("dialog[open], .problem")) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (THEIRS.has(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  if (old === pointedAt) patchInPlace(old, fresh);
  else patchChildren(old, fresh);
}

function patchChildren(old, fresh) {
  const named = new Map([...old.children].filter(idOf).map((child) => [idOf(child), child]));
  const unnamed = [...old.childNodes].filter((child) => !idOf(child));
  const wanted = [...fresh.childNodes].map((child) => {
    const match = idOf(child) ? named.get(idOf(child)) : unnamed.shift();
    if (match?.nodeName !== child.nodeName) return child;
    patch(match, child);
    return match;
  });
  const kept = new Set(wanted);
  for (const child of [...old.childNodes]) if (!kept.has(child)) old.removeChild(child);
  let cursor = old.firstChild;
  for (const child of wanted) {
    if (child === cursor) cursor = cursor.nextSibling;
    else old.insertBefore(child, cursor);
  }
}

/** Until the pointer leaves, rows that have gone are struck out, and new ones join at the end or wait. */
function patchInPlace(list, fresh) {
  const rows = new Map([...fresh.children].filter(idOf).map((row) => [row.id, row]));
  unsettled = true;
  for (const row of list.children) {
    if (rows.has(row.id)) {
      patch(row, rows.get(row.id));
    } else if (list.matches("ul")) {
      for (const dialog of findAll("dialog[open]", row)) dialog.close();
      for (const box of findAll(":checked", row)) box.checked = false;
      row.inert = true;
    }
    rows.delete(row.id);
  }
  // An ordered list is newest first, so its end is no place for news.
  if (list.matches("ul")) list.append(...rows.values());
  else if (rows.size) find("#held").hidden = false;
}

/** The list that the pointer is on. No row of it may move. */
let pointedAt = null;
let unsettled = false;

function pointAt(element) {
  const list = element?.closest("main :is(ul, ol):not(.timeline, .tiles):has(> li[id])") ?? null;
  if (list === pointedAt) return;
  pointedAt = list;
  // What is above the list stays live, but keeps its height.
  for (const part of findAll(".page > [style]")) part.removeAttribute("style");
  for (let part = list?.closest(".page > *"); (part = part?.previousElementSibling); ) {
    part.style.height = `${part.getBoundingClientRect().height}px`;
  }
  if (unsettled) refresh();
}
addEventListener("pointerover", (event) => pointAt(event.pointerType === "touch" ? null : event.target));
document.documentElement.addEventListener("pointerleave", () => pointAt(null));

function showLocalTimes(root) {
  const clock = new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  const full = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "long" });
  for (const time of findAll("time", root)) {
    time.title = full.format(new Date(time.dateTime));
    if ("clock" in time.dataset) time.textContent = clock.format(new Date(time.dateTime));
  }
}

let newest = 0;

async function refresh() {
  if (!document.body.dataset.workspace) return;
  const turn = ++newest;
  const response = await send(location.href).catch(() => null);
  if (response?.redirected) return signInAgain();
  const html = response?.ok && (await response.text().catch(() => null));
  if (!html || turn !== newest) return;
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const focused = document.activeElement;
  showLocalTimes(fresh);
  unsettled = false;
  find("#held").hidden = true;
  document.title = fresh.title;
  patch(find("#live"), fresh.querySelector("#live"));
  // If what had the focus is gone, a keyboard or screen reader carries on from the page, not from nowhere.
  if (focused !== document.body && document.activeElement === document.body) {
    (focused.isConnected ? focused : find("main")).focus({ preventScroll: true });
  }
  summariseSelection();
}

let outdated = false;
let catchingUp = false;

/** However busy the agents are, a page spends at most a fifth of its time refreshing. */
async function catchUp() {
  outdated = true;
  if (catchingUp) return;
  catchingUp = true;
  while (outdated) {
    outdated = false;
    const began = performance.now();
    await refresh().catch(reportError);
    const rest = document.hidden ? 3000 : Math.min(3000, 4 * (performance.now() - began));
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
  catchingUp = false;
}

function hear(online) {
  document.documentElement.toggleAttribute("data-offline", !online);
  catchUp();
}

// Browsers allow six connections to a host, so one tab listens for all and passes the news on.
function listen() {
  const tabs = new BroadcastChannel("dench");
  tabs.onmessage = ({ data }) => hear(data);
  const tell = (online) => (tabs.postMessage(online), hear(online));
  navigator.locks.request("dench-events", async () => {
    for (;;) {
      const events = new EventSource("/events");
      events.onmessage = () => tell(true);
      await new Promise((resolve) => (events.onerror = resolve));
      events.close();
      // Leaving the page also ends the stream, and is no outage.
      await new Promise((resolve) => setTimeout(resolve, 1000));
      tell(false);
    }
  });
}

showLocalTimes(document);
if (document.body.dataset.workspace) {
  listen();
  // The first copy was asked for with the cookie alone, so it holds no one-time code.
  catchUp();
  // Ages, expiries and stale claims change with no event.
  setInterval(catchUp, 60000);
}
