// Finds the lists that a press or a scroll has changed, and keeps every row that they have shown.

const DEEPEST = 200;
const OFF_STAGE = -2000; // a virtual list parks its spare rows above this position
const OVERLAY = "dialog,[role$=dialog],[role=alert],[role=status],[role=menu],[role=tooltip]";

const lists = [];
const homes = new WeakMap(); // each node's view in the last backup, or that of the node it replaced

const isElement = (node) => node.nodeType === Node.ELEMENT_NODE;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const partsOf = (view) => view.key.split("\n").slice(0, -1);
const startOf = (view) => view.key.slice(0, view.key.indexOf("\n"));
const startsOf = (views) => [...new Set(views.map(startOf))];
const keysOf = (views) => new Set(views.map((view) => view.key));
const isInPlaceOf = (one, other) => Math.abs(one.y - other.y) < 2 && Math.abs(one.x - other.x) < 2;

// A view is what a node shows at one moment. Its key has a line for each visible text and link.
// Its rows are the children that show something. Its position does not change with scrolling.
function viewOf(node, scrolled = 0, depth = 0) {
  const view = { node, key: "", children: [], rows: [], x: 0, y: 0, height: 0, hasText: false };
  if (!isElement(node)) {
    const text = node.nodeType === Node.TEXT_NODE && node.data.trim().replace(/\s+/g, " ");
    return text ? { ...view, key: text + "\n", hasText: true } : view;
  }
  if (depth > DEEPEST || NO_TEXT.test(node.localName)) return view;
  if (!node.checkVisibility() && getComputedStyle(node).display !== "contents") return view;
  const { left, top, height } = node.getBoundingClientRect();
  Object.assign(view, { x: left, y: top + scrolled, height });
  if (view.y < OFF_STAGE && depth > 1 && height) return view;
  view.children = childrenOf(node).map((child) => viewOf(child, scrolled + node.scrollTop, depth + 1));
  view.rows = view.children.filter((child) => child.key);
  view.hasText = view.rows.some((row) => row.hasText);
  const isImage = node.localName === "img", address = node.getAttribute(isImage ? "src" : "href");
  // A picture's address may change as it loads, so it counts only where there is nothing else.
  const shown = view.rows.filter((row) => !(view.hasText && row.isPicture));
  view.isPicture = isImage || (!address && !view.hasText && shown.every((row) => row.isPicture));
  view.key = (address ? address + "\n" : "") + shown.map((row) => row.key).join("");
  return view;
}

const viewOfPage = () => viewOf(document.documentElement ?? document.createElement("html"));

function* viewsIn(top) {
  for (const open = [top]; open.length; ) {
    const view = open.pop();
    for (const child of view.children) open.push(child);
    yield view;
  }
}

// Copies the page and returns its view, so that its rows outlast whatever happens to them.
function backUp() {
  const twins = new Map(), page = viewOfPage();
  copyOf(page.node, twins);
  for (const view of viewsIn(page)) {
    view.copy = twins.get(view.node);
    homes.set(view.node, view);
  }
  return page;
}

function areAlike({ node: one }, { node: other }) {
  if (!isElement(one) || one.localName !== other.localName) return false;
  const classes = [...one.classList];
  if (classes.some((name) => other.classList.contains(name))) return true;
  const first = (node) => [node.firstElementChild?.localName, node.firstElementChild?.className].join();
  return first(one) === first(other) && (!classes.length || !other.classList.length || one.children.length > 1);
}

// Yields each element that differs between two views, the innermost first. An element that a script
// has built anew is taken for the one that it replaced.
function* changesBetween(old, view) {
  if (old.node !== view.node) {
    homes.set(view.node, homes.get(old.node));
    for (const list of lists) if (list.node === old.node) list.node = view.node;
  } else if (old.key === view.key) return;
  if (!old.key && isOverlay(view.node)) return;
  const earlier = new Map(old.children.map((child) => [child.node, child]));
  const removed = old.children.filter(({ node }) => isElement(node) && !node.isConnected);
  for (const child of view.children.filter(({ node }) => isElement(node))) {
    const place = earlier.has(child.node) ? -1 : removed.findIndex((each) => wasReplacedBy(each.node, child.node));
    const before = place < 0 ? earlier.get(child.node) : removed.splice(place, 1)[0];
    if (before) yield* changesBetween(before, child);
  }
  const oldKeys = keysOf(old.rows), keys = keysOf(view.rows);
  const added = view.rows.filter((row) => !oldKeys.has(row.key) && mayBeARow(row));
  const gone = old.rows.filter((row) => !keys.has(row.key) && mayBeARow(row));
  if (added.length || gone.length) yield { old, view, added, gone };
}

const wasReplacedBy = (old, node) => old.localName === node.localName && old.classList[0] === node.classList[0];
const isOverlay = (node) => isElement(node) && (node.matches(OVERLAY) || getComputedStyle(node).position === "fixed");
const mayBeARow = ({ node }) => !isOverlay(node) && !lists.some((list) => node.contains(list.node));

// A list has grown, or several of its rows have changed.
function isOfAList({ old, view, added, gone }) {
  const hasLikes = (row) => [view, old].some(({ rows }) => rows.filter((each) => areAlike(each, row)).length > 1);
  return added.length * gone.length !== 1 && (added.length ? added : gone).some(hasLikes);
}

// A change in a list changes all the elements around it too. So the list is the innermost element
// that has most of the new and the lost text.
function innermost(changes) {
  const missing = (rows, view, least) => {
    const parts = new Set(partsOf(view));
    return sum(rows.map((row) => partsOf(row).filter((part) => !parts.has(part)).length || least));
  };
  const sizes = changes.map(({ old, view, added, gone }) => missing(added, old, 1) + missing(gone, view, 0));
  const largest = sizes.reduce((one, other) => Math.max(one, other), 0);
  return changes.find((_, place) => sizes[place] >= 0.7 * largest);
}

// Rows that are positioned one by one may be in any order in the DOM.
function inReadingOrder(rows) {
  const isPlaced = ({ node }) => isElement(node) && getComputedStyle(node).position === "absolute";
  return rows.every(isPlaced) ? rows.toSorted((one, other) => one.y - other.y || one.x - other.x) : rows;
}

// All the rows that one element has shown, in order.
class List {
  constructor(node, backup) {
    this.node = node;
    this.shown = inReadingOrder(backup?.rows ?? []); // at the last look
    this.rows = [...this.shown];
    this.keys = keysOf(this.rows);
    this.box = null; // the element that scrolls it, if it keeps only a few rows in the page
  }

  // Returns the rows' counterparts at the last look, and how far the list has moved since. Rows that
  // read the same are told apart by their positions.
  match(rows, isScrolled) {
    const [earlier, present] = [this.shown, rows].map((each) => Map.groupBy(each, (row) => row.key));
    const isUnique = ({ key }) => earlier.get(key)?.length === 1 && present.get(key).length === 1;
    const moves = rows.filter(isUnique).map((row) => row.y - earlier.get(row.key)[0].y);
    const shift = moves.sort((one, other) => one - other)[moves.length >> 1] ?? 0;
    const pairs = new Map(), taken = new Set();
    for (const row of rows) {
      const reach = !isUnique(row) ? row.height / 2 : isScrolled ? 3 * row.height : Infinity;
      const isNear = (each) => !taken.has(each) && Math.abs(row.y - each.y - shift) <= reach;
      const hasComeBack = (each) => each.key === row.key && !taken.has(each) && isInPlaceOf(each, row);
      const mayComeBack = isScrolled && this.keys.has(row.key);
      const old = earlier.get(row.key)?.find(isNear) ?? (mayComeBack && this.rows.findLast(hasComeBack));
      if (!old) continue;
      pairs.set(row, old);
      taken.add(old);
    }
    return { pairs, shift, gone: this.shown.filter((old) => !taken.has(old)) };
  }

  // Takes in the rows that are shown now, and returns how many of them are new.
  merge(shown, isScrolled) {
    let rows = inReadingOrder(shown);
    const { pairs, shift, gone } = this.match(rows, isScrolled);
    const count = rows.filter((row) => !(isScrolled ? pairs.has(row) : this.keys.has(row.key))).length;
    if (!count && !isScrolled) return 0;
    const isLonger = rows.length > this.shown.length;
    const isNextPage = !isScrolled && !(isLonger && gone.length <= Math.max(1, this.shown.length / 5));
    if (isNextPage) rows = this.withoutOverlap(rows, pairs);
    // A row takes the place of its placeholder, of the text or the column that it extends, and of
    // its own earlier version.
    const isStill = !isNextPage && Math.abs(shift) < 2;
    const mayBeRedrawn = isLonger && startsOf(gone).length === gone.length;
    const isUpdate = (row, old) =>
      isStill ||
      row.key.startsWith(old.key.replace(/\s*(?:…|\.\.\.)\n$/, "")) ||
      (mayBeRedrawn && startOf(row) === startOf(old));
    for (const row of rows.filter((each) => !pairs.has(each))) {
      const place = gone.findIndex((old) => isInPlaceOf(old, row) && isUpdate(row, old));
      if (place >= 0) pairs.set(row, gone.splice(place, 1)[0]);
    }
    this.insert(rows, pairs);
    return count;
  }

  // Known rows at the edges of a page are headings or an overlap. One in between is a true repeat,
  // unless its link shows it to be the same item.
  withoutOverlap(rows, pairs) {
    const isNew = (row) => !this.keys.has(row.key);
    const between = new Set(rows.slice(rows.findIndex(isNew), rows.findLastIndex(isNew) + 1));
    for (const row of between) pairs.delete(row);
    const isRepeat = (row) => between.has(row) && !row.node.querySelector?.("a[href]") && !row.node.href;
    return rows.filter((row) => pairs.has(row) || isNew(row) || isRepeat(row));
  }

  // Puts each row in the place of its counterpart, or else before the row that follows it.
  insert(rows, pairs) {
    let next = this.rows.length;
    for (const row of rows.toReversed()) {
      const old = pairs.get(row), place = old ? this.rows.lastIndexOf(old) : -1;
      row.copy = old?.key === row.key ? old.copy : copyOf(row.node);
      row.children = row.rows = [];
      if (place < 0) this.rows.splice(next, 0, row);
      else [this.rows[place], next] = [row, Math.min(next, place)];
      this.keys.add(row.key);
    }
    this.shown = rows;
  }

  // Puts all the rows into the backup, in place of those that it has.
  writeTo(backup) {
    const home = homes.get(this.node), mark = document.createTextNode("");
    const parent = home?.copy ?? backup.copy.querySelector("body") ?? backup.copy;
    const revealed = this.rows.map((row) => homes.get(row.node)).filter((view) => view?.copy?.parentNode === parent);
    const old = [...(home?.rows ?? []), ...revealed].map((view) => view.copy);
    parent.insertBefore(mark, old.find((copy) => copy.parentNode === parent) ?? null);
    for (const copy of old) copy.remove();
    for (const row of this.rows) mark.before(row.copy, "\n");
  }
}
