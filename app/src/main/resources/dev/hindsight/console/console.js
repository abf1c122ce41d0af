// The theme, the keyboard, and following a task. Every page works without it, except the chart.
"use strict";

const root = document.documentElement;
// Before the first paint, so that nothing flashes.
root.dataset.theme = localStorage.getItem("theme") ?? "";

function switchTheme() {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
  dispatchEvent(new Event("themechange"));
}

// The server holds each request for a moment, so this needs no timer, which a hidden tab would slow.
async function follow(stage) {
  try {
    for (;;) {
      const answer = await fetch(`/tasks/${stage.dataset.task}/stage`);
      if (answer.status !== 202) {
        // If that brings a file, this page stays.
        stage.textContent = "Ready.";
        stage.parentElement.querySelector("progress").value = 1;
        stage.parentElement.querySelector("form button").disabled = true;
        location.reload();
        return;
      }
      stage.textContent = await answer.text();
    }
  } catch {
    stage.textContent = "The console does not answer. Reload the page to see how it stands.";
  }
}

function moveThroughRows(step) {
  const rows = [...new Set([...document.querySelectorAll("[data-row]")].map(link => link.closest("tr, li")))];
  const place = rows.findIndex(row => row.contains(document.activeElement));
  rows[Math.max(0, place + step)]?.querySelector("[data-row]").focus();
}

// A narrow screen has no room for columns, so there the stylesheet shows each cell with its heading.
function labelCells(table) {
  const headings = [...table.tHead.rows[0].cells].map(cell => cell.querySelector(".unseen") ? "" : cell.textContent.trim());
  for (const cell of table.querySelectorAll("td")) {
    cell.classList.toggle("blank", cell.childElementCount === 0 && cell.textContent.trim() === "");
    if (headings[cell.cellIndex]) {
      cell.dataset.label = headings[cell.cellIndex];
    }
  }
  table.classList.add("labelled");
}

let previousKey = "";

function onKey(event) {
  const isTyping = event.target.matches("select, input:not([type=checkbox], [type=radio])");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) {
    return;
  }
  const action = previousKey === "g"
    ? () => document.querySelector(`[data-key="${CSS.escape(event.key)}"]`)?.click()
    : {
      "j": () => moveThroughRows(1),
      "k": () => moveThroughRows(-1),
      "x": () => event.target.closest("tr")?.querySelector("[name=lsn]")?.click(),
      "n": () => document.querySelector("[rel=next]")?.click(),
      "/": () => document.querySelector("main input:not([type=hidden])")?.focus(),
      "?": () => document.getElementById("keys")?.togglePopover(),
    }[event.key];
  previousKey = event.key;
  if (action && event.key.length === 1) {
    event.preventDefault();
    action();
  }
}

addEventListener("DOMContentLoaded", () => {
  const each = (selector, use) => document.querySelectorAll(selector).forEach(use);
  addEventListener("keydown", onKey);
  each("#theme", button => button.addEventListener("click", switchTheme));
  each("#back", button => button.addEventListener("click", () => history.back()));
  each("#zone", field => field.value = Intl.DateTimeFormat().resolvedOptions().timeZone);
  each("#stage", follow);
  each("table:has(thead)", labelCells);

  each("#undo-selected", button => {
    const count = () => {
      const selected = button.form.querySelectorAll("[name=lsn]:checked").length;
      button.disabled = selected === 0;
      button.textContent = `Undo ${selected || ""} selected…`;
    };
    button.form.addEventListener("change", count);
    addEventListener("pageshow", count);
  });

  each("select[name$=col]", column => column.addEventListener("change", () => {
    if (column.value === "") {
      column.parentElement.querySelector("[name$=val]").value = "";
    }
  }));

  // Going back can bring a page back as it was left, with the filters of the next one above its rows.
  each("form.bar", form => addEventListener("pageshow", event => event.persisted && form.reset()));

  // Another table has other columns.
  each("[data-filtered] [name=table]", table => table.addEventListener("change", () => {
    each(".filter", filter => filter.disabled = true);
    table.form.submit();
    each(".filter", filter => filter.disabled = false);
  }));
});
