// Forms go to the JSON API, and a page that shows a run in progress polls it. Text is only ever set as text.
"use strict";

// Calls the API with a file or with a value to send as JSON. A refusal is thrown with its message, status and answer.
async function callApi(method, url, body, extraHeaders = {}) {
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json", ...extraHeaders };
  const response = await fetch(url, { method, headers, body: isFile ? body : JSON.stringify(body) }).catch(() => {
    throw new Error("The server did not answer. Check that it is running, and try again.");
  });
  const answer = await response.json().catch(() => ({ error: "The server failed. Its log says why." }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status, answer });
  return answer;
}

// Shows one of our messages, with what it has between backticks as code.
function showMessage(element, message) {
  const parts = message.split(/`([^`\n]+)`/).map((text, index) => {
    return index % 2 ? Object.assign(document.createElement("code"), { textContent: text }) : text;
  });
  element.replaceChildren(...parts);
  element.hidden = false;
}

// A form with a file sends it by PUT, with its name and the other fields in the query.
function request(form, pressed) {
  const headers = {};
  const fields = pressed?.name ? { [pressed.name]: pressed.value } : {};
  let file;
  for (const field of form.querySelectorAll("input[name], select[name], textarea[name]")) {
    if ("header" in field.dataset) headers["X-DQVF-API-Key"] = field.value;
    else if (field.type === "file") file = field.files[0];
    else fields[field.name] = field.type === "checkbox" ? field.checked : field.value;
  }
  if (!file) return callApi(form.dataset.method ?? "POST", form.dataset.api, fields, headers);
  const mostMb = Number(form.dataset.uploadMb);
  if (file.size > mostMb * 2 ** 20) throw new Error(`An upload may hold up to ${mostMb} MB. Put a larger file in the inbox.`);
  return callApi("PUT", `${form.dataset.api}?${new URLSearchParams({ name: file.name, ...fields })}`, file, headers);
}

for (const form of document.querySelectorAll("form[data-api]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const notice = form.querySelector("[role=alert]");
    const focused = document.activeElement;
    form.inert = true;
    try {
      const answer = await request(form, event.submitter);
      location.assign(answer.pageUrl || answer.reportUrl || form.dataset.then || location.pathname + location.search);
    } catch (error) {
      if (notice) showMessage(notice, error.message);
      form.inert = false;
      focused.focus();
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
