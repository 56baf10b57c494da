// Sends forms. A cookie reaches every port of this host, so it proves little: each request also carries
// a key from localStorage, which only this origin can read.

const KEY = "dench-key";
const find = (selector) => document.querySelector(selector);
const findAll = (selector, root = document) => [...root.querySelectorAll(selector)];

function send(url, options) {
  const headers = {
    "Dench-Key": localStorage.getItem(KEY) ?? "",
    // Another tab may have switched since, and a form must act on the workspace that its page shows.
    "Dench-Workspace": document.body.dataset.workspace ?? "",
  };
  return fetch(url, { ...options, headers });
}

async function post(url, body) {
  try {
    return await (await send(url, { method: "POST", body })).json();
  } catch {
    return { error: "Dench did not answer. Reload to see whether that went through." };
  }
}

let toastTimer;
function toast(message, failed = false) {
  Object.assign(find("#toast"), { textContent: message, className: failed ? "failed" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => find("#toast").replaceChildren(), failed ? 10000 : 4000);
}

/** Shows one of the frame's dialogs, and resolves to whether the person went through with it. */
function ask(id, text) {
  const dialog = find(id);
  if (text) dialog.querySelector("[data-text]").textContent = text;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

function signInAgain() {
  location.assign(`/sign-in?${new URLSearchParams({ next: location.pathname + location.search })}`);
}

function complain(form, reply) {
  const place = form.querySelector(".problem");
  // A request that someone else decided loses its form at the next update, and the message with it.
  if (!place || reply.code === "already_decided") return toast(reply.error, true);
  place.textContent = reply.error;
  place.scrollIntoView({ block: "nearest" });
  if (reply.code === "unauthorized") form.querySelector("[autocomplete=current-password]")?.select();
}

function closeMenu(menu) {
  if (menu?.contains(document.activeElement)) menu.querySelector("summary").focus();
  menu?.removeAttribute("open");
}

async function submit(form, button) {
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, button));
  closeMenu(form.closest(".menu"));
  form.querySelector(".problem")?.replaceChildren();
  if (button?.dataset.confirm && !(await ask("#confirm", button.dataset.confirm))) return;

  let reply = await post(url, body);
  if (reply.code === "password_required") {
    if (!(await ask("#password"))) return;
    reply = await post(url, body);
  }
  if (reply.code === "login_required") return signInAgain();
  if (reply.error) return complain(form, reply);

  if (reply.key) localStorage.setItem(KEY, reply.key);
  if (reply.goTo) return location.assign(reply.goTo);
  form.reset();
  form.closest("dialog")?.close("yes");
  if (reply.secret) ask("#secret", reply.secret);
  if (reply.message) toast(reply.message);
  await refresh();
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  await submit(form, event.submitter).finally(() => (form.ariaBusy = null));
});

addEventListener("click", ({ target }) => {
  for (const menu of findAll(".menu[open]")) menu.open = menu.contains(target);
  const opener = target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  if (target.closest("[data-closes]")) target.closest("dialog").close();
  if (target.closest("[data-copies]")) {
    const secret = find("#secret [data-text]");
    getSelection().selectAllChildren(secret);
    navigator.clipboard.writeText(secret.textContent).then(() => (target.textContent = "Copied"));
  }
});

// A dialog that was given up must not keep a secret for whoever sits down next.
addEventListener("close", ({ target }) => {
  for (const field of findAll("[type=password], [data-secret]", target)) field.value = "";
  for (const shown of findAll(".problem, [data-text]", target)) shown.replaceChildren();
  for (const button of findAll("[data-copies]", target)) button.textContent = "Copy";
}, true);

const selectable = () => findAll(".request:not([inert]) [name=ids]");

function summariseSelection() {
  const [all, boxes] = [find("[data-selects-all]"), selectable()];
  const ticked = boxes.filter((box) => box.checked).length;
  if (all) Object.assign(all, { checked: ticked > 0 && ticked === boxes.length, indeterminate: ticked > 0 && ticked < boxes.length });
}

addEventListener("change", ({ target }) => {
  if (target.matches("[data-selects-all]")) for (const box of selectable()) box.checked = target.checked;
  summariseSelection();
  // Arrow keys change a select at each press, so loading a new page would lose the keyboard's place.
  if (target.matches(".filters select")) {
    history.replaceState(null, "", `?${new URLSearchParams(new FormData(target.form))}`);
    pointAt(null);
    refresh();
  }
});
