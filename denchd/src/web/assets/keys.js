// Keyboard shortcuts. An element names its own with data-key.

let previousKey = "";

function step(by) {
  const links = findAll(".cover").filter((link) => !link.closest("[inert]"));
  const here = document.activeElement.closest("li")?.querySelector(".cover");
  links[here ? links.indexOf(here) + by : 0]?.focus();
}

function press(key) {
  const usable = (element) => element.dataset.key === key && getComputedStyle(element).visibility === "visible";
  const target = findAll("[data-key]").find(usable);
  if (target?.matches("input, textarea")) target.focus();
  else target?.click();
  return Boolean(target);
}

function shortcut(event) {
  const field = event.target.closest("textarea, select, input:not([type=checkbox])");
  if (event.key === "Escape") {
    findAll(".menu[open]").forEach(closeMenu);
    if (!find("dialog[open]")) field?.blur();
    return false;
  }
  // Approving takes a chord, so that typing meant for another window approves nothing.
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
    if (!field || field.matches("#decide select")) return !find("dialog[open]") && press("approve");
    if (field.matches("textarea")) field.form.requestSubmit();
    return true;
  }
  if (field || find("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return false;
  const key = previousKey === "g" ? `g ${event.key}` : event.key;
  previousKey = key;
  if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  // Left to the browser, Enter on a checkbox would submit the form, and so decide.
  else if (key === "Enter" && event.target.matches("[type=checkbox]")) event.target.closest("li")?.querySelector(".cover").click();
  else if (key === "x") document.activeElement.closest("li")?.querySelector("[name=ids]")?.click();
  else return press(key);
  return true;
}

addEventListener("keydown", (event) => {
  if (shortcut(event)) event.preventDefault();
});
