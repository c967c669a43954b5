"use strict";
const collator = new Intl.Collator(undefined, { numeric: true });

function compare(left, right) {
  if ("value" in left.dataset) return left.dataset.value - right.dataset.value;
  return collator.compare(left.textContent, right.textContent);
}

for (const table of document.querySelectorAll("table")) {
  const section = table.closest("section");
  const body = table.tBodies[0];
  const headers = [...table.tHead.rows[0].cells];

  section.querySelector("input").addEventListener("input", (event) => {
    const words = event.target.value.toLowerCase().split(/\s+/).filter(Boolean);
    let shown = 0;
    for (const row of body.rows) {
      const text = row.textContent.toLowerCase();
      row.hidden = !words.every((word) => text.includes(word));
      shown += !row.hidden;
    }
    section.querySelector("output").value = words.length ? `${shown} of ${body.rows.length}` : "";
  });

  headers.forEach((header, column) => {
    header.addEventListener("click", () => {
      const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      const rows = [...body.rows];
      rows.sort((left, right) => direction * compare(left.cells[column], right.cells[column]));
      body.append(...rows);
    });
  });
}
