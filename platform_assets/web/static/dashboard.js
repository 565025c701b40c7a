// Forms go to the JSON API, and a page that shows a run in progress polls it. Text is only ever set as text.
"use strict";

const KEY_HEADER = "X-DQVF-API-Key";
const SESSION_API = "/api/session";

// Calls the API with a file or with a value to send as JSON. A refusal is thrown with its message, status and answer.
// If the session has ended, it asks for the key and sends the call again, so nothing on the page is lost.
async function callApi(method, url, body, extraHeaders = {}) {
  try {
    return await fetchAnswer(method, url, body, extraHeaders);
  } catch (error) {
    const gaveKey = url === SESSION_API || KEY_HEADER in extraHeaders;
    if (error.status !== 401 || gaveKey || !(await askForKey())) throw error;
    return fetchAnswer(method, url, body, extraHeaders);
  }
}

async function fetchAnswer(method, url, body, extraHeaders) {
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

// With the origin, since a path that starts with two slashes would name another site.
function thisPage() {
  return location.origin + location.pathname + location.search;
}

// A form with a file sends it by PUT, with its name and the other fields in the query.
function request(form, pressed) {
  const headers = {};
  const fields = pressed?.name ? { [pressed.name]: pressed.value } : {};
  let file;
  for (const field of form.querySelectorAll("input[name], select[name], textarea[name]")) {
    if ("header" in field.dataset) headers[KEY_HEADER] = field.value;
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
      location.assign(answer.pageUrl || answer.reportUrl || form.dataset.then || thisPage());
    } catch (error) {
      if (notice) showMessage(notice, error.message);
      form.inert = false;
      focused.focus();
    }
  });
}

// The back button may bring a page back as it was left.
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.inert = false)));

// Replaces only the parts marked `data-live`, so that a form beside them keeps its text and the focus.
async function refreshLiveParts() {
  const response = await fetch(thisPage());
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (!fresh) continue;
    part.replaceWith(fresh);
    fresh.querySelectorAll("[data-watch]").forEach((element) => setTimeout(watch, 700, element));
  }
}

async function watch(element) {
  if (!element.isConnected) return;
  try {
    const response = await fetch(element.dataset.watch);
    const progress = await response.json();
    if (progress.state !== "running") return await (element.closest("[data-live]") ? refreshLiveParts() : location.reload());
    element.querySelectorAll("li").forEach((stage, index) => {
      stage.className = index + 1 < progress.stage ? "done" : index + 1 === progress.stage ? "now" : "";
    });
    const log = document.getElementById("log");
    if (log && progress.log) showMessage(log, progress.log);
  } catch {
    // The server may be restarting. The run goes on without it.
  }
  setTimeout(watch, 700, element);
}

document.querySelectorAll("[data-watch]").forEach(watch);

// Signing in. The key goes to the server and nowhere else.

function create(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

let askingForKey;

// Resolves to whether the person signed in. Calls that are refused together share one dialog.
function askForKey() {
  askingForKey ??= new Promise((resolve) => {
    const key = create("input", { type: "password", required: true, autocomplete: "current-password" });
    const notice = create("p", { className: "notice", role: "alert", hidden: true });
    const fields = create(
      "div",
      { className: "fields" },
      create("label", { className: "wide" }, "Key", key),
      create("button", { className: "primary" }, "Sign in"),
      create("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    );
    const dialog = create(
      "dialog",
      { ariaLabel: "Sign in to go on" },
      create("h2", {}, "Sign in to go on"),
      create("p", { className: "muted" }, "You are not signed in any more. What you entered is sent when you are."),
      create("form", {}, fields, notice),
    );
    dialog.addEventListener("submit", (event) => {
      event.preventDefault();
      callApi("POST", SESSION_API, { key: key.value }).then(
        () => dialog.close("signed in"),
        (error) => showMessage(notice, error.message),
      );
    });
    dialog.addEventListener("close", () => {
      dialog.remove();
      askingForKey = undefined;
      resolve(dialog.returnValue === "signed in");
    });
    document.body.append(dialog);
    dialog.showModal();
  });
  return askingForKey;
}

// A link to the sign-in page leaves a draft in this tab: the page to come back to, and what was typed on it.
const DRAFT = "platform-assets draft";

// By a name that finds each again after signing in. Fields that nothing tells apart are left out.
function draftFields() {
  const found = new Map();
  for (const field of document.querySelectorAll("main :is(input, select, textarea)")) {
    if (["password", "hidden", "file"].includes(field.type)) continue;
    const option = isTicked(field) ? field.value : "";
    const name = JSON.stringify([field.form?.dataset.api, field.id, field.name, field.ariaLabel, option]);
    found.set(name, found.has(name) ? null : field);
  }
  return [...found].filter(([, field]) => field);
}

function isTicked(field) {
  return ["checkbox", "radio"].includes(field.type);
}

function saveDraft() {
  const edited = draftFields().filter(([, field]) => {
    return isTicked(field) ? field.checked !== field.defaultChecked : field.value !== field.defaultValue;
  });
  const values = edited.map(([name, field]) => [name, isTicked(field) ? field.checked : field.value]);
  sessionStorage.setItem(DRAFT, JSON.stringify({ page: thisPage(), hash: location.hash, values }));
}

function restoreDraft() {
  const draft = JSON.parse(sessionStorage.getItem(DRAFT));
  const signInForm = document.getElementById("sign-in");
  if (!draft) return;
  if (signInForm) {
    if (signInForm.dataset.then) signInForm.dataset.then = draft.page + draft.hash;
    return;
  }
  sessionStorage.removeItem(DRAFT);
  const values = new Map(draft.page === thisPage() ? draft.values : []);
  for (const [name, field] of draftFields()) {
    const property = isTicked(field) ? "checked" : "value";
    if (!values.has(name) || field[property] === values.get(name)) continue;
    field[property] = values.get(name);
    field.closest("details")?.setAttribute("open", "");
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

addEventListener("click", (event) => {
  if (event.target.closest?.('a[href="/sign-in"]') && !document.getElementById("sign-in")) saveDraft();
});
addEventListener("DOMContentLoaded", restoreDraft);

// A link in a mail arrives without the session's cookie, which only our own pages send. So this page tries again.
if (document.getElementById("sign-in")?.dataset.then === "" && !document.referrer.startsWith(`${location.origin}/`)) {
  fetch(thisPage()).then((response) => response.status !== 401 && location.replace(thisPage()));
}
