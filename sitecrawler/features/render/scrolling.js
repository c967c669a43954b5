// Scrolls the page and its boxes, and goes through the lists that keep only a few rows in the page.

let round = null; // the page before the last round of scrolling

// Scrolls one round. Returns null if no script listens for scrolling, or else whether the end was
// reached.
async function scroll() {
  const boxes = [...nodesIn(document)].filter(
    (node) => node.clientHeight > 80 && node.scrollHeight > node.clientHeight + 20 &&
      /auto|scroll/.test(getComputedStyle(node).overflowY),
  );
  if (!(listens || observes || window.onscroll || document.onscroll || boxes.some((box) => box.onscroll))) return null;
  isScrolling = isDirty = true;
  scan();
  let isAtEnd = true;
  boxes.sort((one, other) => other.clientWidth * other.clientHeight - one.clientWidth * one.clientHeight);
  const scrolled = [...new Set([...boxes.slice(0, 3), document.scrollingElement].filter(Boolean))];
  round = { page: backup ? null : backUp(), text: last, tops: new Map(scrolled.map((box) => [box, box.scrollTop])) };
  for (const box of scrolled.filter((each) => !lists.some((list) => list.box === each))) {
    const end = box.scrollHeight - box.clientHeight, before = progress;
    const go = async (top) => {
      box.scrollTo({ top, behavior: "instant" });
      await frame();
      scan();
    };
    // Scroll up first, as a sentinel at the end that is still in view would not be reported
    // again.
    let top = Math.max(0, box.scrollTop - box.clientHeight), steps = 0;
    if (box.scrollTop) await go(top);
    for (; top < end && steps < STEPS; steps++) {
      const mayLoadOnTheWay = observes || progress > before || steps < 2;
      await go((top = mayLoadOnTheWay ? top + Math.max(box.clientHeight, end / STEPS / 5) : end));
    }
    isAtEnd &&= top >= end;
    // A page that fits the screen cannot scroll, but may still wait for the event.
    if (end <= 0) document.dispatchEvent(new Event("scroll", { bubbles: true }));
  }
  // A timer that has added nothing so far may be polling the scroll position, so wait for it
  // again.
  for (const [code, delay] of runs) if (delay <= INTERVAL) runs.delete(code);
  return isAtEnd;
}

// Starts to keep each list whose rows the last round has replaced by others further down.
function findVirtualLists() {
  if (!round?.page || round.text === last) return;
  const changes = [...changesBetween(round.page, viewOfPage())]
    .filter((each) => each.gone.length > 1 && isOfAList(each));
  const isKept = ({ view }) => lists.some(({ node }) => view.node.contains(node) || node.contains(view.node));
  for (const [box, top] of round.tops) {
    const isInBox = ({ view }) => box.contains(view.node) || box.contains(view.node.getRootNode().host ?? null);
    const change = box.scrollTop > 0 && innermost(changes.filter((each) => isInBox(each) && !isKept(each)));
    if (!change) continue;
    const { old, view, gone } = change;
    const list = new List(view.node, old), { shift } = list.match(view.rows, true);
    const topOf = (rows) => rows.reduce((start, row) => Math.min(start, row.y), Infinity);
    const hasMovedOn = shift < -1 || topOf(view.rows) > topOf(old.rows) + gone[0].height / 2;
    if (!hasMovedOn || !view.rows.length) continue;
    lists.push(Object.assign(list, { box, page: viewOfPage() }));
    if (shift > -1) box.scrollTo({ top, behavior: "instant" }); // the round may have skipped rows
  }
}

// Takes a few steps through a virtual list. Returns whether all such lists have been read to their
// ends, and how many rows they have had.
async function walk() {
  const known = lists.length;
  findVirtualLists();
  round = null;
  const virtual = lists.filter(({ box }) => box), unread = virtual.find(({ isRead }) => !isRead);
  if (unread && lists.length === known) unread.isRead = await walkThrough(unread);
  if (unread) runs.clear();
  return { isRead: virtual.every(({ isRead }) => isRead), rows: sum(virtual.map(({ rows }) => rows.length)) };
}

// Scrolls through a list for as long as its rows come at once. Returns true at its end.
async function walkThrough(list) {
  const { box } = list;
  for (let steps = 0, sent = requests; steps < STEPS; steps++) {
    const page = viewOfPage();
    if (!list.node.isConnected) Array.from(changesBetween(list.page, page)); // which finds its successor
    list.page = page;
    scan();
    if (steps && (isLoading || requests > sent)) return false;
    const rows = [...viewsIn(page)].find(({ node }) => node === list.node)?.rows ?? [];
    if (!list.merge(stretchInView(rows, box), true) && steps) return false;
    const top = box.scrollTop;
    if (top + box.clientHeight > box.scrollHeight - 2) makeRoom(list);
    box.scrollTo({ top: top + stepThrough(list), behavior: "instant" });
    if (box.scrollTop === top) return !steps;
    await frame();
  }
  return false;
}

// A list whose few rows do not fill its box cannot be scrolled to its last rows. So the box is made
// longer, once, by the space that is left for them.
function makeRoom(list) {
  const { node, box, shown } = list;
  if (list.room || !shown.length) return;
  const holder = node.style.top || node.style.transform ? node.parentElement : node;
  const [whole, row] = [holder ?? node, shown.at(-1).node].map((each) => each.getBoundingClientRect());
  if (whole.bottom - row.bottom < row.height / 2) return;
  list.room = document.createElement("div");
  list.room.style.height = `${whole.bottom - row.bottom}px`;
  (box === document.scrollingElement ? document.body : box).append(list.room);
}

const edgeOf = (box) => (box === document.scrollingElement ? 0 : box.getBoundingClientRect().top);

// Returns the unbroken run of rows that is in view. A list may leave old rows far away from it.
function stretchInView(shown, box) {
  const rows = inReadingOrder(shown.filter(({ node }) => isElement(node))), edge = edgeOf(box);
  const isAfterGap = (row, place) => place > 0 && row.y > rows[place - 1].y + rows[place - 1].height + box.clientHeight;
  const first = rows.findIndex(({ node }) => node.getBoundingClientRect().bottom > edge);
  const start = rows.findLastIndex((row, place) => place <= first && isAfterGap(row, place));
  const end = rows.findIndex((row, place) => place > first && isAfterGap(row, place));
  return rows.slice(Math.max(start, 0), end < 0 ? undefined : end);
}

// Returns a distance after which the last rows are still in the page, so that the next can be joined
// to them.
function stepThrough({ box, shown }) {
  const tops = shown.map(({ node }) => node.getBoundingClientRect().top - edgeOf(box));
  const step = Math.min(tops.at(-1) - tops[0], Math.max(tops.at(-1), box.clientHeight));
  return step > 0 ? 0.8 * step : box.clientHeight / 2;
}
