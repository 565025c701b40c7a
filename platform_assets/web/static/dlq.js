// The grid of bad rows. Only the cells that were changed are sent, so the others stay exactly as they are stored.
"use strict";

const grid = document.getElementById("grid");
const cells = [...document.querySelectorAll("textarea[data-field]")];
// A textarea gives every kind of line break as \n.
const isChanged = (cell) => cell.value !== cell.defaultValue.replace(/\r\n?/g, "\n");
let isSaved = false;

function changedRows() {
  const rows = [...document.querySelectorAll("tbody[data-id]")].map((row) => {
    const changed = [...row.querySelectorAll("textarea")].filter(isChanged);
    return {
      id: row.dataset.id,
      cells: Object.fromEntries(changed.map((cell) => [cell.dataset.field, cell.value || null])),
      checked: Boolean(row.querySelector("[data-checked]:checked")),
    };
  });
  return rows.filter((row) => row.checked || Object.keys(row.cells).length);
}

// In a wide table, the first bad cell may be out of sight.
const firstBad = document.querySelector("td.invalid");
if (firstBad) {
  const region = firstBad.closest(".scroll");
  region.scrollLeft = firstBad.getBoundingClientRect().right - region.getBoundingClientRect().right;
}

// `bodyOf` throws to refuse, and gives nothing if the person has changed their mind.
function sendOnSubmit(form, bodyOf) {
  form?.addEventListener("submit", async (event) => {
    event.preventDefault();
    const focused = document.activeElement;
    try {
      if (form !== grid && changedRows().length) throw new Error("Save the cells that you have changed first.");
      const body = bodyOf(event.submitter);
      if (!body) return;
      form.inert = true;
      const answer = await callApi("POST", form.dataset.url, body);
      isSaved = true;
      location.assign(answer.pageUrl);
    } catch (error) {
      showMessage(form.querySelector("[role=alert]"), error.message);
      form.inert = false;
      focused.focus();
    }
  });
}

sendOnSubmit(grid, () => {
  const rows = changedRows();
  if (!rows.length) throw new Error("No cell has been changed.");
  return { rows };
});

for (const form of document.querySelectorAll("form.replace")) {
  sendOnSubmit(form, () => {
    const replacement = form.elements.replacement.value;
    if (!replacement && !confirm("Make these cells NULL?")) return null;
    return { ...JSON.parse(form.dataset.filters), replacement };
  });
}

const discard = document.getElementById("discard");
sendOnSubmit(discard, (pressed) => {
  const reason = discard.elements.reason.value;
  if (pressed?.value === "all") {
    return confirm(`${pressed.textContent}? They cannot be reopened.`) && { ...JSON.parse(discard.dataset.filters), reason };
  }
  const ids = [...document.querySelectorAll("[data-select]:checked")].map((box) => box.closest("tbody").dataset.id);
  if (!ids.length) throw new Error("Tick the rows to discard first.");
  return { ids, reason };
});

grid?.addEventListener("input", () => {
  cells.forEach((cell) => cell.classList.toggle("changed", isChanged(cell)));
  const count = changedRows().length;
  document.getElementById("changed").textContent = count ? `${count} row${count > 1 ? "s" : ""} changed, not saved yet` : "";
});

grid?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !cells.includes(event.target)) return;
  event.preventDefault();
  grid.requestSubmit();
});

addEventListener("beforeunload", (event) => {
  if (!isSaved && changedRows().length) event.preventDefault();
});
