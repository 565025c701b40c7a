// A file that is dropped anywhere on a page with a drop zone is previewed. The browser would otherwise open it.
"use strict";

for (const zone of document.querySelectorAll(".drop-zone")) {
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");

  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    zone.classList.add("is-target");
  });
  addEventListener("dragleave", () => zone.classList.remove("is-target"));
  addEventListener("drop", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    zone.classList.remove("is-target");
    if (zone.inert) return;
    zone.scrollIntoView({ block: "nearest" });
    const { files, items } = event.dataTransfer;
    if (files.length !== 1 || items[0].webkitGetAsEntry()?.isDirectory) {
      return showMessage(zone.querySelector("[role=alert]"), "Drop one file at a time, or several in one zip.");
    }
    zone.querySelector("[type=file]").files = files;
    if (!zone.elements.folder) zone.requestSubmit(); // Otherwise, its folder may have yet to be typed.
  });
}
