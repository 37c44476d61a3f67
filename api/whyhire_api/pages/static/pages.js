// Every page works without this script. It only saves a click or a reload.
"use strict";

const REFRESH_MS = 1000;

// Replace a part of this page with the same part of a response.
async function replace(part, request) {
  const response = await request;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById(part.id);
  if (!response.ok || !fresh) return;
  // Someone working by keyboard keeps their place.
  const controls = "a, button, summary";
  const focused = [...part.querySelectorAll(controls)].indexOf(document.activeElement);
  part.replaceWith(fresh);
  fresh.querySelectorAll(controls)[focused]?.focus({ preventScroll: true });
  watch(fresh);
}

function refresh(part) {
  const later = () => setTimeout(refresh, 3 * REFRESH_MS, part);
  if (document.hidden) later();
  else replace(part, fetch(part.dataset.refresh)).catch(later);
}

function send(form) {
  const body = new URLSearchParams(new FormData(form));
  // If this fails, the form's own button is still there.
  replace(form.closest("[id]"), fetch(form.action, { method: "POST", body })).catch(() => {});
}

function watch(root) {
  for (const part of [root, ...root.querySelectorAll("[data-refresh]")]) {
    if (part.dataset.refresh) setTimeout(refresh, REFRESH_MS, part);
  }
  // A form that names a job only asks after it, so it can be sent again and again.
  for (const job of root.querySelectorAll("form[data-auto] [name=job]")) {
    setTimeout(send, REFRESH_MS, job.form);
  }
}

watch(document.body);
document.querySelectorAll("form[data-auto]:not(:has([name=job]))").forEach(send);

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(document.getElementById(button.dataset.copy).value);
    button.textContent = "Copied";
  });
}

// A double click sends a form once.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form button")) event.preventDefault();
});
