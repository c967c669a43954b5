
const MOST_RESULTS = 20;
const query = document.getElementById("query");
const answer = document.getElementById("answer");
let known;

async function readRecords() {
  const [states, ...rows] = await unpack(document.querySelector("#lookup script"));
  return rows.map(([url, title, status, state, referrer, target, links, sources, texts]) => {
    const address = searchable(url);
    const text = `${address} ${searchable(title)}`;
    return { url, title, status, state: states[state], referrer, target, links, sources, texts, address, text };
  });
}

// Without what seldom makes another page: the scheme, www., tracking and the order of parameters.
function loosely(address) {
  const [place, query = ""] = address.replace(/^https?:\/\/(www\.)?|#(?![/!]).*/g, "").split(/\?(.*)/);
  const pairs = query.split("&").filter((pair) => pair && !/^(utm_\w+|\w*clid)=/.test(pair));
  return `${place.replace(/\/$/, "")}?${pairs.sort().join("&")}`;
}

// The URL's record, and whether it is in that very spelling.
function match(records, typed) {
  const whole = typed.startsWith("/") ? home + typed : typed.includes("://") ? typed : `http://${typed}`;
  const href = URL.canParse(whole) ? new URL(whole).href.replace(/#(?![/!]).*/, "") : typed;
  const address = searchable(href);
  const key = loosely(address);
  const start = key.split("?")[0];
  const alike = records.filter((each) => each.address.includes(start) && loosely(each.address) === key);
  const same = alike.find((each) => decoded(each.url) === decoded(href));
  return [same ?? alike.find((each) => each.status) ?? alike[0], Boolean(same)];
}

function choice(record, ...remarks) {
  const button = make("button", { className: "choice" }, short(record.url));
  button.addEventListener("click", async () => {
    query.value = record.url;
    history.pushState(state(), "");
    await lookUp();
    answer.querySelector("h3 a")?.focus();
  });
  const after = remarks.length ? remarks : [make("span", { className: "about" }, record.title)];
  return make("li", {}, button, ...after.flatMap((each) => [" ", each]));
}

// Quotation marks are kept for the text of a link.
function linkFrom(source, texts = []) {
  return choice(source, ...texts.map((text) => make("q", {}, text)));
}

function stepOf(records, step, next) {
  const isHop = next && records[step.target] === next && step.state === "It redirects";
  return isHop ? choice(step, make("span", { className: "about" }, `redirects (${step.status}) to`)) : choice(step);
}

function wayTo(records, record) {
  const way = [record];
  const met = new Set(way);
  for (let step = records[record.referrer]; step && !met.has(step); step = records[step.referrer]) {
    met.add(step);
    way.push(step);
  }
  return way.reverse();
}

function card(records, record) {
  const status = record.status ? `Status ${record.status}. ` : "";
  const parts = [make("h3", {}, linkTo(record.url)), record.title && make("p", {}, record.title)];
  parts.push(make("p", {}, `${status}${record.state}.`));
  const list = (title, tag, items, className = "", itemOf = (each) => choice(each)) =>
    items.length && parts.push(make("h4", {}, title), make(tag, { className }, ...items.map(itemOf)));
  list(record.status < 300 ? "See" : "It leads to", "ul", [records[record.target]].filter(Boolean));
  const way = wayTo(records, record);
  list("The way to it", "ol", way, "way", (step, place) => stepOf(records, step, way[place + 1]));
  const sources = record.sources.map((place) => records[place]);
  list("Redirects to it", "ul", records.filter((each) => each.status >= 300 && records[each.target] === record).slice(0, MOST_MEMBERS));
  if (!sources.length) return [...parts, make("h4", {}, "No page that was read links to it")];
  const cut = sources.length < record.links ? `, shortened to ${sources.length.toLocaleString("en")}` : "";
  list(`Linked from ${counted(record.links, "page")}${cut}`, "ul", sources, "sources", (source, place) => linkFrom(source, record.texts[place]));
  const save = make("button", {}, "Download CSV");
  const columns = ["URL", "Linked from", "Title", "Link text"].slice(0, record.texts.length ? 4 : 3);
  const rows = sources.map((source, place) =>
    [record.url, source.url, source.title, record.texts[place]?.join(" | ")].slice(0, columns.length));
  const name = `links to ${short(record.url).replace(/^https?:/, "").replace(/^\/$/, "home page")}`;
  save.addEventListener("click", () => download(name, [columns, ...rows]));
  return [...parts, make("p", { className: "tools" }, save)];
}

async function lookUp() {
  const typed = query.value.trim();
  if (!typed) return answer.replaceChildren();
  const records = await (known ??= readRecords());
  if (typed !== query.value.trim()) return;
  const words = wordsOf(typed);
  const found = records.filter((record) => words.every((word) => record.text.includes(word)));
  const [matched, isSame] = match(records, typed);
  const exact = matched ?? (found.length === 1 ? found[0] : undefined);
  const how = matched ? "The crawl met it in another spelling:" : "The only URL with these words:";
  const lead = exact && !isSame ? [make("p", { className: "about" }, how)] : [];
  const others = found.filter((record) => record !== exact);
  const isTitled = (record) => searchable(record.title) === words.join(" ");
  const first = [...others.filter(isTitled), ...others.filter((each) => !isTitled(each))].slice(0, MOST_RESULTS);
  const cut = others.length > MOST_RESULTS ? `, shortened to ${MOST_RESULTS}` : "";
  const heading = `${counted(others.length, exact ? "other URL" : "URL")} with these words${cut}`;
  const results = others.length ? [make("h4", {}, heading), make("ul", { className: "results" }, ...first.map((each) => choice(each)))] : [];
  const nothing = make("p", {}, "The crawl met no such URL or title.");
  answer.replaceChildren(...lead, ...(exact ? card(records, exact) : others.length ? [] : [nothing]), ...results);
}

query.addEventListener("input", lookUp);
query.addEventListener("focus", () => (known ??= readRecords()));
