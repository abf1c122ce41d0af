// The forms of the Undo pages. They work without it, and the server refuses a plan whose options were changed.
"use strict";

// Loads the page again for the changed field, which then gets the focus back.
function reloadFor(field, button) {
  sessionStorage.setItem("focus", JSON.stringify([field.form.id, field.name, field.value]));
  field.form.requestSubmit(button);
}

function restoreFocus() {
  const [form, name, value] = JSON.parse(sessionStorage.getItem("focus")) ?? [];
  sessionStorage.removeItem("focus");
  [...document.getElementById(form)?.elements ?? []].find(field => field.name === name && field.value === value)?.focus();
}

// The plan on the page is the one for the options that it came with.
function watchOptions(form) {
  const markOutdated = isOutdated => {
    form.querySelectorAll("#apply :is(button, input)").forEach(control => control.disabled = isOutdated);
    form.querySelector("#outdated")?.toggleAttribute("hidden", !isOutdated);
  };
  form.querySelector("#options").addEventListener("input", event => {
    markOutdated(true);
    if (event.target.name === "mode") {
      reloadFor(event.target, form.querySelector("#update"));
    }
  });
  // Going back can bring the page back as it was left, with the options of the next one.
  addEventListener("pageshow", event => {
    if (event.persisted) {
      form.reset();
      markOutdated(false);
    }
  });
}

// Another table has other columns.
function watchTables(button) {
  button.hidden = true;
  button.form.addEventListener("change", event => {
    if (event.target.name === "table") {
      const columns = button.form.querySelectorAll(".filter, .columns");
      columns.forEach(fields => fields.disabled = true);
      reloadFor(event.target, button);
      columns.forEach(fields => fields.disabled = false);
    }
  });
}

document.querySelectorAll("#plan").forEach(watchOptions);
document.querySelectorAll("button[name=edit]").forEach(watchTables);
restoreFocus();
