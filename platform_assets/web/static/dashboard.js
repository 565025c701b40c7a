// Forms go to the JSON API, and a page that shows a run in progress polls it. Text is only ever set as text.
"use strict";

async function send(form, pressed) {
  const headers = { "Content-Type": "application/json" };
  const body = pressed?.name ? { [pressed.name]: pressed.value } : {};
  for (const field of form.querySelectorAll("input, select")) {
    if ("header" in field.dataset) headers["X-DQVF-API-Key"] = field.value;
    else body[field.name] = field.type === "checkbox" ? field.checked : field.value;
  }
  const method = form.dataset.method ?? "POST";
  const response = await fetch(form.dataset.api, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server did not answer. Check that it is running, and that the key is typed correctly.");
  });
  const answer = await response.json().catch(() => ({ error: "The server failed. Its log says why." }));
  if (!response.ok) throw new Error(answer.error);
  location.assign(answer.reportUrl || form.dataset.then || location.pathname + location.search);
}

for (const form of document.querySelectorAll("form[data-api]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const notice = form.querySelector("[role=alert]");
    form.inert = true;
    try {
      await send(form, event.submitter);
    } catch (error) {
      if (notice) Object.assign(notice, { textContent: error.message, hidden: false });
      form.inert = false;
    }
  });
}

// The back button may bring a page back as it was left.
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.inert = false)));

async function watch(element) {
  try {
    const response = await fetch(element.dataset.watch);
    const progress = await response.json();
    if (progress.state !== "running") return location.reload();
    element.querySelectorAll("li").forEach((stage, index) => {
      stage.className = index + 1 < progress.stage ? "done" : index + 1 === progress.stage ? "now" : "";
    });
    const log = document.getElementById("log");
    if (log && progress.log) log.textContent = progress.log;
  } catch {
    // The server may be restarting. The run goes on without it.
  }
  setTimeout(watch, 700, element);
}

document.querySelectorAll("[data-watch]").forEach(watch);
