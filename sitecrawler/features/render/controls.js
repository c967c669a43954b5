// Finds the controls that may bring more of a list, presses them, and tells what a press did.
// `presses.py` decides which are pressed, and `press_guard.py` what they may request.

const BUTTON = "button,input[type=button],input[type=submit],input[type=image],[role=button],[onclick]";
const NO_CONTROL =
  "[role=columnheader],[aria-sort],label,summary,select,textarea,video,audio," +
  "input:not([type=button],[type=submit],[type=image])";
const OPENS_SOMETHING = "[aria-haspopup]:not([aria-haspopup=false]),[data-href]";
const MENU = "nav,header,footer,[role=navigation]";
const DISABLED = ":disabled,[aria-disabled=true],[disabled]";
const NAMED_DISABLED = /^[\w-]*disabled$/i; // but not Tailwind's "disabled:opacity-50"
const NAMED_MORE = /(?:^|[\s_-])(?:next|(?:load|show)[_-]?more)(?:$|[\s_-])/i;
// The crawler follows a literal URL and sends an ASP.NET postback without a press.
const NEEDS_NO_PRESS = /doPostBack|(?:location(?:\.\w+)?\s*[=(]|open\()\s*(['"])[^'"]*\1\s*(?:[,;)]|$)/im;
const LONGEST_LABEL = 60;
const MOST_IN_VAIN = 4; // controls of one kind on a page that bring nothing
const NEAR = 200; // pixels between a list and its control
const PATIENCE = 700; // how long a control that says "more" may take to begin

const tried = []; // the controls that have had their turn
const considered = new WeakSet();
let saysMore;
let backup = null; // the page before the first press, to which only its lists' rows are added
let turn = null; // the control that is being pressed

function isRealLink(node) {
  const href = node.localName === "a" && node.getAttribute("href")?.trim();
  if (!href || /^(?:javascript:|#!?$)/i.test(href)) return false;
  const leadsNowhere = node.href === location.href && (node.onclick || clickable.has(node));
  if (leadsNowhere && saysMore.test(node.textContent.trim())) return false;
  return !/^#(?![!/])/.test(href) || (!!document.getElementById(href.slice(1)) && !clickable.has(node));
}

function isHandled(node) {
  if (node.matches(BUTTON) || node.localName === "a" || node.onclick || clickable.has(node)) return true;
  const hasPointer = (each) => !!each && getComputedStyle(each).cursor === "pointer";
  return hasPointer(node) && !hasPointer(node.parentElement);
}

// A listener further up may handle any element, so only its words can show it to be a control.
function mayBeDelegated([{ node, key }, ...around]) {
  const isWorded = node.matches("div,span,li") && /\p{L}/u.test(key) && saysMore.test(key.trim());
  return isWorded && [window, document, ...around.map((view) => view.node)].some((x) => x.onclick || clickable.has(x));
}

// Returns the innermost elements that a script may handle, each with the views around it.
function controlsIn(view, around = []) {
  const { node } = view;
  if (!isElement(node) || !(view.height || view.children.length)) return [];
  if (isRealLink(node) || node.matches(NO_CONTROL)) return [];
  if (NEEDS_NO_PRESS.test(`${node.getAttribute("href")}\n${node.getAttribute("onclick")}`)) return [];
  const path = [view, ...around];
  const inner = node.matches("button,a") ? [] : view.children.flatMap((child) => controlsIn(child, path));
  if (inner.length || view.key.length > 2 * LONGEST_LABEL || !node.checkVisibility()) return inner;
  const control = (isHandled(node) || mayBeDelegated(path)) && !node.querySelector("a,input,select") && described(node);
  return control ? [{ ...control, path }] : [];
}

// Returns what an element's words and names say of it, or null if they are no control's.
function described(node) {
  const text = (node.innerText ?? node.textContent).trim().replace(/\s+/g, " ");
  const names = ["aria-label", "title", "value"].map((name) => node.getAttribute(name));
  const labels = [text, ...names, node.querySelector("img")?.alt].filter(Boolean);
  const classes = [node, node.parentElement, node.firstElementChild].map((each) => each?.getAttribute("class"));
  const label = labels[0] ?? "", number = /^\d{1,4}$/.test(text) ? +text : 0;
  const isNamed = NAMED_MORE.test([node.id, node.getAttribute("rel"), ...classes].join(" "));
  // One or two arrows are a hint, but ">>>" is a prompt.
  const isHinted = !number && (isNamed || labels.some((each) => saysMore.test(each) && /\p{L}|^.{1,2}$/u.test(each)));
  // A label may name the page's own subject, as in "Share Emma".
  const words = label.split(" ").filter((word) => !document.title.includes(word)).join(" ");
  const look = number ? node.parentElement?.classList[0] : label ? words : node.id + node.innerHTML.slice(0, 200);
  const kind = `${node.localName} ${node.classList[0] ?? ""} ${look}`.replace(/\d+/g, "0");
  const namesThePage = node.localName === "a" && label.length > 4 && !words && !isHinted;
  return label.length > LONGEST_LABEL || namesThePage ? null : { node, label, number, isHinted, kind };
}

const isDisabled = ({ node }) =>
  node.matches(DISABLED) || [...node.classList].some((name) => NAMED_DISABLED.test(name));
const isEnabled = ({ path }) => !path.slice(0, 2).some(isDisabled);

// Returns the nearest list that a control follows or flanks, and the element that holds them both.
// A list of one row is known only by that row's tag.
function listBeside({ node, path, isHinted, number }, inControls, fewest = 2) {
  const own = node.getBoundingClientRect();
  const isNear = (rows) => {
    const [first, last] = [rows[0], rows.at(-1)].map((row) => row.node.getBoundingClientRect());
    const mayBeAbove = isHinted || number;
    const reach = mayBeAbove ? 3 * NEAR : NEAR;
    return own.top < last.bottom + reach && own.bottom > first.top - (mayBeAbove ? reach : 0);
  };
  const mayBeItem = (row) => isElement(row.node) && (fewest > 1 || row.node.matches("li,tr,a[href]"));
  for (const [level, home] of path.slice(1).entries()) {
    let best = null;
    for (const view of [home, ...home.rows.filter((row) => row !== path[level]).flatMap((row) => [...viewsIn(row)])]) {
      if (view.rows.length < fewest) continue;
      const items = view.rows.filter((row) => mayBeItem(row) && row !== path[level] && !inControls.has(row.node));
      const rows = items.filter((row) => areAlike(row, items[items.length >> 1]));
      if (rows.length > (best?.rows.length ?? fewest - 1) && isNear(rows)) best = { node: view.node, rows, home };
    }
    if (best) return best;
  }
  return null;
}

// A control that other rows of its list have too acts on its row.
function isInEachRow(control, others) {
  const { path } = control;
  return others.some((other) => {
    if (other === control || other.path.length !== path.length || !areAlike(other, control)) return false;
    const level = path.findIndex((view, place) => view === other.path[place]) - 1;
    const isRow = (view) => partsOf(view).length > 1 && view.key.length > control.label.length + 2;
    const isSamePlace = (view, place) => view.node.localName === other.path[place].node.localName;
    const likes = () => path[level + 1].rows.filter((row) => areAlike(row, path[level]) && isRow(row));
    return level > 0 && isRow(path[level]) && path.slice(0, level + 1).every(isSamePlace) && likes().length > 2;
  });
}

// Returns a control with its surroundings, or null if it is not worth a press.
function candidateOf(control, all, inControls) {
  const { node, kind, number } = control, method = node.form?.getAttribute("method") ?? "";
  const submits = !!node.form && /submit|image/.test(node.type);
  const isInRow = !number && isInEachRow(control, all);
  if (!control.isHinted && (isInRow || submits || node.matches(OPENS_SOMETHING))) return null;
  const list = listBeside(control, inControls) ?? (control.isHinted ? null : listBeside(control, inControls, 1));
  const home = (list?.home ?? control.path.at(-1)).node;
  const place = homes.get(home)?.node ?? home;
  if (tried.some((each) => each.kind === kind && each.place === place)) return null;
  const isUnread = list && !list.node.closest(MENU) && !lists.some((each) => each.isPaged && each.node === list.node);
  if (!(control.isHinted || isUnread)) return null;
  // Each section of a page may have a list and a control of its own, but a row may not.
  const sharesHome = (other) => other !== control && other.kind === kind && other.path.includes(list.home);
  const obstacle = isInRow && (!list || all.some(sharesHome)) ? "row" : submits && /post/i.test(method) ? "form" : "";
  return { ...control, list, place, obstacle, isHinted: control.isHinted && !isInRow };
}

// Returns the likeliest control that has not had its turn, but for the kinds in `idle`.
function nextCandidate(idle) {
  const all = controlsIn(viewOfPage()), kinds = Map.groupBy(all, ({ kind }) => kind);
  const wrappers = all.flatMap(({ path }) => path.filter((view) => view.key === path[0].key));
  const inControls = new Set(wrappers.map((view) => view.node));
  const hasFailed = (kind) => tried.filter((each) => each.kind === kind && !each.kept).length >= MOST_IN_VAIN;
  const isLikely = ({ isHinted, number, kind }) =>
    !hasFailed(kind) && (number ? number === 2 : isHinted || (kinds.get(kind).length < 3 && !idle.includes(kind)));
  // An arrow may lead to the last page, so the numbers go first. A control that is repeated goes last.
  const rank = ({ number, isHinted, kind }) => (number ? 0 : kinds.get(kind).length > 2 ? 3 : isHinted ? 1 : 2);
  for (const control of all.filter(isLikely).filter(isEnabled).sort((one, other) => rank(one) - rank(other))) {
    const candidate = !considered.has(control.node) && candidateOf(control, all, inControls);
    considered.add(control.node);
    if (candidate) return candidate;
  }
  return null;
}

// Gives the next control its turn and describes it, or returns null. What a press that brought
// nothing has left to timers is cancelled.
function choose({ pattern, idle }) {
  saysMore = new RegExp(pattern, "i");
  if (turn?.presses && !turn.kept) for (const id of timers.keys()) if (!turn.timers.has(id)) clearTimeout(id);
  const control = nextCandidate(idle);
  if (!control) return null;
  const { kind, label, number, isHinted, list, obstacle } = control;
  turn = { ...control, text: list?.node.textContent, timers: new Set(timers.keys()), presses: 0 };
  tried.push(turn);
  return { kind, label, is_number: !!number, is_hinted: isHinted, rows: list?.rows.length ?? 0, obstacle };
}

// Finds the control of this turn again, since a pager is often built anew for each page.
function current(page) {
  const home = [...viewsIn(page)].find(({ node }) => node === turn.place || homes.get(node)?.node === turn.place);
  const all = controlsIn(home ?? page).filter(isEnabled);
  if (!turn.number) return all.find(({ node }) => node === turn.node) ?? all.findLast(({ kind }) => kind === turn.kind);
  // A pager that shows its numbers in blocks has the way to the next block after them.
  const last = all.findLastIndex(({ number }) => number), after = all[last + 1];
  const isOfPager = last >= 0 && after?.path.slice(1, 4).includes(all[last].path[2]) && after.label.length < 4;
  return all.find(({ number }) => number === 2 + turn.presses) ?? (isOfPager ? after : null);
}

const canPress = () => !turn.presses || !!current(viewOfPage());

// Presses the control of this turn. Returns false if it is gone or disabled.
function press() {
  const page = backup ? viewOfPage() : (backup = backUp());
  const control = turn.presses ? current(page) : turn;
  const entries = navigation.currentEntry?.index;
  Object.assign(turn, { page, url: location.href, entries, links: linksInPage(), wasPressed: !!control });
  attempts = { writes: [], links: [] };
  if (!control) return false;
  const { node } = control;
  considered.add(node);
  Object.assign(turn, { node, key: control.path[0].key, presses: turn.presses + 1 });
  runs.clear();
  progressAt = now();
  expected = { text: last, until: turn.isHinted || turn.number ? now() + PATIENCE : 0, timers: new Set(timers.keys()) };
  if (turn.isHinted || turn.number) for (const list of lists) list.isRead = false;
  for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
    node.dispatchEvent(new PointerEvent(type, { bubbles: true, cancelable: true, composed: true, view: window }));
  }
  return true;
}

function linksInPage() {
  const anchors = [...nodesIn(document)].filter((node) => node instanceof HTMLAnchorElement && isRealLink(node));
  return new Map(anchors.map((node) => [node.href, node.textContent.slice(0, 200)]));
}

// Returns the URLs to which the page has tried to write, by a form or a beacon, since the last press.
const writes = () => attempts.writes;

const hasChangedList = () => !!turn.list && (!turn.list.node.isConnected || turn.list.node.textContent !== turn.text);

// Keeps the rows that the last press has brought. Returns their number, whether the page did not
// even have them hidden, and the links that are new or were opened. The latter have no text.
function collect() {
  const changes = [...changesBetween(turn.page, viewOfPage())].filter(({ added }) => added.length);
  const routeOf = (url) => url.replace(/\?[^#]*|#(?![!/]).*/g, "");
  const hasMoved = turn.wasPressed && routeOf(location.href) !== routeOf(turn.url);
  const change = changeOfList(changes), hasLeft = hasMoved && !(change && change.gone.length < 2);
  const rows = change && !hasLeft ? keep(change) : 0;
  const opened = [...(hasLeft ? [location.href] : []), ...(rows ? [] : attempts.links)];
  const shown = hasLeft || rows ? [] : [...linksInPage()].filter(([url]) => !turn.links.has(url));
  if (hasLeft && navigation.currentEntry?.index > turn.entries) history.back();
  const texts = new Set(expected.text.split("\n"));
  const isNew = rows > 0 && last.split("\n").filter((text) => !texts.has(text)).length >= Math.min(rows, 2);
  return { rows, isNew, hasLeft, links: [...opened.map((url) => [url, null]), ...shown] };
}

// Returns the change that shows more of a list. Without a hint, that takes rows like those beside
// the control, which are not the same items in another currency or language.
function changeOfList(changes) {
  const isKept = ({ view }) => view.node === turn.kept?.node;
  const isSure = turn.isHinted || turn.number;
  const isLikeRow = (view) => !!turn.list && areAlike(view, turn.list.rows[0]);
  const isBatch = (view) => view.rows.some((row) => isLikeRow(row) || row.rows.some(isLikeRow));
  const hasBatch = ({ added, gone }) => !gone.length && added.some(isBatch);
  const ofLists = changes.filter((each) => isKept(each) || isOfAList(each) || hasBatch(each));
  const change = innermost(ofLists.length || turn.kept || !turn.isHinted ? ofLists : changes);
  if (!change || isSure || turn.kept) return change;
  const { added, gone } = change, names = startsOf(gone);
  const areSameItems = gone.length > 1 && names.length === gone.length && `${names}` === `${startsOf(added)}`;
  return !areSameItems && (added.some(isLikeRow) || hasBatch(change)) ? change : null;
}

function keep({ old, view }) {
  const list = lists.find(({ node }) => node === view.node) ?? new List(view.node, homes.get(view.node));
  // What an earlier press has left in the list is no row of it, and neither is the control.
  const earlier = keysOf(old.rows);
  const isRow = (row) => (list.keys.has(row.key) || !earlier.has(row.key)) && row.key !== turn.key && mayBeARow(row);
  const count = list.merge(view.rows.filter(isRow), false);
  if (!count) return 0;
  list.rows = list.rows.filter(({ key }) => key !== turn.key);
  if (!lists.includes(list)) lists.push(list);
  turn.kept = Object.assign(list, { isPaged: true, isRead: false });
  return count;
}
