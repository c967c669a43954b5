"use strict";
const { home, formula, number } = document.body.dataset;
const FORMULA = new RegExp(formula, "g");
const PLAIN_NUMBER = new RegExp(`^(?:${number})$`);
const NON_ASCII = /(?:%[89a-f][0-9a-f])+/gi;
const MOST_ROWS = 500;
const MOST_MEMBERS = 5000;
const MEMBERS_SHOWN = 5;
const LONGEST_NAME = 120;
const collator = new Intl.Collator(undefined, { numeric: true });

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function decoded(text, pattern = /(?:%[0-9a-f]{2})+/gi) {
  if (!text.includes("%")) return text;
  return text.replace(pattern, (escapes) => {
    try {
      const plain = decodeURIComponent(escapes);
      return /\p{C}/u.test(plain) ? escapes : plain;
    } catch {
      return escapes;
    }
  });
}

function short(url) {
  return decoded(url.startsWith(home + "/") ? url.slice(home.length) : url, NON_ASCII);
}

function linkTo(url) {
  if (!/^https?:\/\//.test(url)) return url;
  return make("a", { href: url, rel: "noreferrer noopener" }, short(url));
}

// A URL matches as the table shows it, in full, and percent-encoded.
function searchable(text) {
  return decoded(text).normalize().toLowerCase();
}

function wordsOf(query) {
  return searchable(query).split(/\s+/).filter(Boolean);
}

// Rows are packed, so that the report opens at once however many there are.
const unpacked = new Map();
function unpack(script) {
  async function read() {
    const text = atob(script.textContent);
    const bytes = new Uint8Array(text.length);
    for (let place = 0; place < text.length; place++) bytes[place] = text.charCodeAt(place);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return JSON.parse(`[${(await new Response(stream).text()).trim().replaceAll("\n", ",")}]`);
  }
  if (!unpacked.has(script)) unpacked.set(script, read());
  return unpacked.get(script);
}

// The site and the list, as in example.com-broken-links.csv.
function fileName(list) {
  const site = home.replace(/^.*\/\//, "").replace(/[^\w.-]+/g, "-");
  const words = list.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return `${[site, ...words].filter(Boolean).join("-").slice(0, LONGEST_NAME)}.csv`;
}

function download(name, rows) {
  function cell(value) {
    const text = String(value ?? "");
    const inert = PLAIN_NUMBER.test(text) ? text : text.replace(FORMULA, "'");
    return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
  }
  const lines = rows.map((row) => row.map(cell).join(",") + "\r\n");
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
  make("a", { href, download: fileName(name) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

class Listing {
  constructor(section) {
    this.section = section;
    this.data = section.querySelector("script");
    this.columns = JSON.parse(this.data.dataset.columns);
    this.member = this.data.dataset.member;
    this.input = section.querySelector("input");
    this.body = section.querySelector("tbody");
    this.shown = [...this.body.rows];
    this.headers = [...section.querySelectorAll("th")];
    this.input.addEventListener("input", () => this.filter());
    section.addEventListener("click", (event) => this.clicked(event.target.closest("button")));
  }

  async clicked(button) {
    if (!button) return;
    if (button.matches("th button")) this.sort(button.parentElement);
    else if (button.matches(".members")) await this.showMembers(button);
    else if (button.matches(".more")) this.showAll();
    else download(this.data.dataset.name, [this.columns, ...this.matches(await unpack(this.data))]);
  }

  matches(rows) {
    const words = wordsOf(this.input.value);
    if (!words.length) return rows;
    this.texts ??= rows.map((row) => searchable(row.join(" ")));
    return rows.filter((_, place) => words.every((word) => this.texts[place].includes(word)));
  }

  async filter() {
    const query = this.input.value;
    const isOn = wordsOf(query).length > 0;
    const rows = isOn ? await unpack(this.data) : [];
    if (query !== this.input.value) return;
    this.found = isOn ? this.matches(rows) : null;
    const groups = isOn ? this.grouped(this.found) : [];
    const built = groups.slice(0, MOST_ROWS).map((group) => this.rowOf(group));
    this.body.replaceChildren(...(isOn ? built : this.shown));
    this.section.classList.toggle("filtered", isOn);
    this.headers.forEach((header) => header.removeAttribute("aria-sort"));
    // The first number is that of the download, which has a line for each member.
    const total = counted(rows.length, this.member ?? "row");
    const inRows = this.member ? `, in ${counted(groups.length, "row")}` : "";
    const cut = groups.length > MOST_ROWS ? `, shortened to ${MOST_ROWS}` : "";
    const told = isOn ? `${this.found.length.toLocaleString("en")} of ${total}${inRows}${cut}` : "";
    this.section.querySelector("output").value = told;
  }

  grouped(rows) {
    if (!this.member) return rows.map((row) => [row]);
    const groups = new Map();
    for (const row of rows) {
      const key = findingOf(row);
      (groups.get(key) ?? groups.set(key, []).get(key)).push(row);
    }
    return [...groups.values()].sort((left, right) => right.length - left.length);
  }

  rowOf(group) {
    const values = this.member ? group[0].slice(0, -2) : group[0];
    if (group.length > 1) values[0] = findingOf(group[0]);
    const cells = values.map((value, place) => {
      if (value === null || value === "") return make("td", { className: "blank" });
      if (this.data.dataset.urls[place] === "1") return make("td", {}, linkTo(value));
      if (typeof value === "string") return make("td", {}, value.replaceAll(home + "/", "/"));
      const cell = make("td", { className: "number" }, value.toLocaleString("en"));
      cell.dataset.value = value;
      return cell;
    });
    if (this.member) {
      const list = make("ul", {}, ...group.slice(0, MEMBERS_SHOWN).map(memberOf));
      const cell = make("td", { className: "members" }, list);
      cell.dataset.value = group.length;
      if (group.length > MEMBERS_SHOWN) {
        const label = `${counted(group.length, this.member)} in all`;
        cell.append(make("button", { className: "members" }, label));
        Object.assign(cell.lastChild.dataset, { key: findingOf(group[0]), count: group.length });
      }
      cells.push(cell);
    }
    cells.forEach((cell, place) => (cell.dataset.label = this.columns[place]));
    return make("tr", {}, ...cells);
  }

  async showMembers(button) {
    const rows = this.found ?? (await unpack(this.data));
    const own = rows.filter((row) => findingOf(row) === button.dataset.key).slice(0, MOST_MEMBERS);
    const list = button.previousElementSibling;
    const first = list.children.length;
    list.replaceChildren(...own.map(memberOf));
    const total = Number(button.dataset.count);
    const cut = `Shortened to ${own.length.toLocaleString("en")} of ${counted(total, this.member)}.`;
    button.replaceWith(own.length < total ? make("p", { className: "about" }, cut) : "");
    list.children[first]?.querySelector("a")?.focus();
  }

  showAll() {
    const firstHidden = [...this.body.rows].find((row) => !row.offsetParent);
    this.section.classList.add("open");
    firstHidden?.querySelector("a")?.focus({ preventScroll: true });
  }

  sort(header) {
    const column = this.headers.indexOf(header);
    const direction = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    this.headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const key = ({ cells }) => cells[column].dataset.value ?? cells[column].textContent;
    const compare = (left, right) => left - right || collator.compare(left, right);
    const rows = [...this.body.rows];
    this.body.append(...rows.sort((left, right) => direction * compare(key(left), key(right))));
  }
}

// A template's link to "#main" is one finding, though each page gives it another URL.
function findingOf(row) {
  const source = row.at(-2);
  return source && row[0].startsWith(source + "#") ? row[0].slice(source.length) : row[0];
}

function memberOf(row) {
  const [url, text] = row.slice(-2);
  return make("li", {}, url ? linkTo(url) : "given to the crawl", " ", text && make("q", {}, text));
}

const listings = [...document.querySelectorAll(".listing")].map((section) => new Listing(section));

// A count leads to that many rows.
function openAt(hash, clearsFilters) {
  const target = document.getElementById(hash.slice(1));
  for (const listing of listings.filter(({ section }) => target?.contains(section))) {
    listing.section.classList.add("open");
    if (clearsFilters && listing.input.value) {
      listing.input.value = "";
      listing.filter();
    }
  }
}

// What is typed and opened is kept with each step of the history, so that Back brings it back.
const inputs = [...document.querySelectorAll("input")];
function state() {
  const open = [...document.querySelectorAll(".listing.open")].map((section) => section.id);
  return { values: inputs.map((input) => input.value), open };
}

function restore() {
  const { values, open } = history.state ?? state();
  open.forEach((id) => document.getElementById(id)?.classList.add("open"));
  inputs.forEach((input, place) => {
    if (input.value === (values[place] ?? "")) return;
    input.value = values[place] ?? "";
    input.dispatchEvent(new Event("input"));
  });
  openAt(location.hash, false);
  history.replaceState(state(), "");
}

document.addEventListener("input", () => history.replaceState(state(), ""));
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  const isNewStep = link && link.hash !== location.hash;
  if (isNewStep) history.replaceState(state(), "");
  if (link) openAt(link.hash, true);
  if (!isNewStep) history.replaceState(state(), "");
});
addEventListener("popstate", restore);
addEventListener("pageshow", restore);
