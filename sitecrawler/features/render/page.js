// Runs in each page before its own scripts. It blocks navigation, and reports when the page has
// stopped changing. `tab.py` joins it with the other scripts in one function.

for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) delete window[name];
function absolute(url) {
  try { return new URL(url, document.baseURI).href; } catch { return ""; }
}
let attempts = null; // where the page has tried to write and to go, from the first press on
window.open = (url) => {
  if (url) attempts?.links.push(absolute(url));
  return null;
};
window.print = () => {};
function noteSubmission(form, button) {
  const url = attempts && absolute(form.getAttribute("action") ?? "");
  if (!url) return;
  if (/post/i.test(button?.getAttribute("formmethod") ?? form.getAttribute("method"))) attempts.writes.push(url);
  else attempts.links.push(`${url.split(/[?#]/)[0]}?${new URLSearchParams(new FormData(form, button))}`);
}
HTMLFormElement.prototype.submit = function () {
  noteSubmission(this);
};
addEventListener("submit", (event) => {
  event.preventDefault();
  noteSubmission(event.target, event.submitter);
}, true);
if (window !== top) return;

// Times are in milliseconds.
const QUIET = 100; // a page is settled after this long with nothing new
const QUIET_IF_EMPTY = 700;
const SLICE = 400; // the longest that one call of `settle` waits
const TIMEOUT = 3000; // the longest timer that is waited for
const TIMEOUT_IF_THIN = 8000;
const INTERVAL = 1000;
const REPEATS = 1500; // how long after the last progress a repeating timer is still waited for
const LATE = 900; // a navigation after a longer timer counts as a link, like a delayed refresh
const THIN = 200; // characters
const STEPS = 40; // screens in one round of scrolling
const PLACEHOLDER = /^\W*(loading|please wait|laden|chargement|cargando|carregando)\b.{0,25}$/is;
const NO_TEXT = /^(script|style|noscript|template)$/;

const { setTimeout: later, requestAnimationFrame: nextFrame } = window;
const now = performance.now.bind(performance);
const pause = (ms) => new Promise((resolve) => later(resolve, ms));
const frame = () => Promise.race([new Promise((resolve) => nextFrame(resolve)), pause(QUIET)]);
const wrap = (owner, name, call) => {
  owner[name] = new Proxy(owner[name], { apply: call });
};

// Drop a keepalive POST. It is a beacon, which the crawler could not tell from a request for
// data.
let requests = 0;
wrap(window, "fetch", (send, _, [url, options]) => {
  requests++;
  if (!options?.keepalive || !/^post$/i.test(options.method)) return send(url, options);
  attempts?.writes.push(absolute(url));
  return new Promise(() => {});
});
wrap(XMLHttpRequest.prototype, "send", (...call) => {
  requests++;
  return Reflect.apply(...call);
});

// A script looks at the response to a request for data, and not at that of a counter.
const read = new Set();
function noteReading({ prototype }, address, names) {
  for (const name of names) {
    const property = Object.getOwnPropertyDescriptor(prototype, name), part = property.get ? "get" : "value";
    wrap(property, part, (get, response, values) => {
      read.add(response[address]);
      return Reflect.apply(get, response, values);
    });
    Object.defineProperty(prototype, name, property);
  }
}
noteReading(Response, "url", ["ok", "status", "json", "text", "body"]);
noteReading(XMLHttpRequest, "responseURL", ["status", "response", "responseText", "responseXML"]);

// Progress is text that the page has not shown before. A change in digits alone may be a clock,
// so it does not count.
const seen = new Set();
const links = new Map(); // a long list may drop the rows that have scrolled away
const runs = new Map(); // the delay of each timer that has run since the last progress, by its code
let isDirty = true, progress = 0, progressAt = 0, changedAt = 0, last = "";
let size = 0, length = 0, isLoading = false, hasShadow = false;
const observer = new MutationObserver(() => (isDirty = true));
const watch = (root) =>
  observer.observe(root, { subtree: true, childList: true, characterData: true, attributeFilter: ["href"] });
watch(document);
wrap(Element.prototype, "attachShadow", (...call) => {
  isDirty = true;
  return Reflect.apply(...call);
});

function* nodesIn(top) {
  for (const roots = [top]; roots.length; ) {
    const walker = document.createTreeWalker(roots.pop(), 5, (node) => (NO_TEXT.test(node.localName) ? 2 : 1));
    while (walker.nextNode()) {
      const node = walker.currentNode;
      if (node.shadowRoot) {
        hasShadow = true;
        watch(node.shadowRoot);
        roots.push(node.shadowRoot);
      }
      yield node;
    }
  }
}

function scan() {
  if (!isDirty) return;
  isDirty = isLoading = false;
  const texts = [], known = links.size;
  let anchors = 0;
  for (const node of nodesIn(document)) {
    const text = node.nodeType === Node.TEXT_NODE && node.data.trim();
    if (text) {
      texts.push(text);
      isLoading ||= PLACEHOLDER.test(text) && !!node.parentElement?.getClientRects().length;
    } else if (node instanceof HTMLAnchorElement && node.href) {
      anchors++;
      if (isScrolling && !attempts && links.size < 100000) links.set(node.href, node.textContent.slice(0, 200));
    }
  }
  const whole = texts.join("\n");
  size = whole.length - document.title.length;
  length = texts.length + Math.max(anchors, links.size);
  let hash = anchors;
  for (let place = 0; place < whole.length; place++) {
    const code = whole.charCodeAt(place);
    if (code < 48 || code > 57) hash = (Math.imul(hash, 31) + code) | 0;
  }
  if (whole !== last) [last, changedAt] = [whole, now()];
  if (!seen.has(hash) || (known && links.size > known)) {
    seen.add(hash);
    runs.clear();
    progress++;
    progressAt = now();
  }
}

const timers = new Map();
let waited = 0; // the longest delay of any timer that has run
let firedAt = 0; // a timer's effect may show only a little later
for (const name of ["setTimeout", "setInterval"]) {
  wrap(window, name, (set, _, [task, delay, ...values]) => {
    const timer = { code: String(task).slice(0, 300), delay: +delay || 0, repeats: name === "setInterval" };
    timer.due = now() + timer.delay;
    const id = set(() => {
      if (!timer.repeats) timers.delete(id);
      if (isAwaited(timer)) firedAt = now();
      timer.due = now() + timer.delay;
      runs.set(timer.code, timer.delay);
      waited = Math.max(waited, timer.delay);
      typeof task === "function" ? Reflect.apply(task, window, values) : (0, eval)(task);
    }, delay);
    timers.set(id, timer);
    return id;
  });
}
for (const name of ["clearTimeout", "clearInterval"]) {
  wrap(window, name, (clear, _, [id]) => {
    timers.delete(+id);
    clear(id);
  });
}

// A thin page may be waiting for a worker's first message.
const workers = new Map();
window.Worker = new Proxy(Worker, {
  construct(...call) {
    const worker = Reflect.construct(...call);
    const onReply = () => workers.delete(worker) && (firedAt = now());
    for (const name of ["message", "error"]) worker.addEventListener(name, onReply);
    workers.set(worker, now() + TIMEOUT_IF_THIN / 2);
    return worker;
  },
});
const awaitsWorker = () => size < THIN && [...workers.values()].some((until) => now() < until);

function isAwaited(timer) {
  if (size < THIN && (isLoading || size < 3)) return timer.delay <= TIMEOUT_IF_THIN;
  const longest = size < THIN || isLoading ? TIMEOUT_IF_THIN : timer.repeats ? INTERVAL : TIMEOUT;
  return timer.delay <= longest && (!runs.has(timer.code) || timer.due < progressAt + REPEATS);
}

// The crawler follows a redirect itself, so record the navigation and cancel it.
const cookies = (() => { try { return document.cookie.split("; "); } catch { return []; } })();
let leaving = null, isScrolling = false;
window.navigation?.addEventListener("navigate", (event) => {
  const { url, sameDocument } = event.destination;
  if (sameDocument || !event.cancelable) return;
  event.preventDefault();
  if (event.formData || event.downloadRequest !== null || !/^https?:/.test(url)) return;
  if (attempts) return attempts.links.push(url);
  const isLate = isScrolling || waited > LATE;
  const set = document.cookie.split("; ").filter((pair) => !cookies.includes(pair));
  if (!leaving || !isLate) leaving = { url, isLate, cookies: set };
});

let expected = null; // a press may take a while to change the text, as in an animation
const isOfPress = ([id, { delay, repeats }]) => !expected.timers.has(id) && !repeats && delay <= TIMEOUT_IF_THIN;
const awaitsPress = () =>
  expected?.text === last && expected.until > 0 && (now() < expected.until || [...timers].some(isOfPress));

async function settle() {
  const began = now();
  for (;;) {
    await pause(QUIET / 3);
    await frame();
    scan();
    const isEmpty = size < THIN && (isLoading || size < 3) && !leaving;
    const since = Math.max(began, progressAt, firedAt, changedAt < progressAt + REPEATS ? changedAt : 0);
    const isQuiet = now() - since >= QUIET && (!isEmpty || now() - progressAt >= QUIET_IF_EMPTY);
    const awaitsTimer = [...timers.values()].some(isAwaited);
    const isWaiting = (awaitsTimer || awaitsWorker() || awaitsPress()) && !(leaving && size < THIN);
    const isSettled = isQuiet && !isWaiting && (!!attempts || document.readyState === "complete");
    if (isSettled || now() - began > SLICE) {
      return { isSettled, progress, length, isThin: size < THIN, url: location.href, leaves: !!leaving && !leaving.isLate };
    }
  }
}

const clickable = new WeakSet();
let listens = false, observes = false;
wrap(EventTarget.prototype, "addEventListener", (add, target, values) => {
  listens ||= values[0] === "scroll" || values[0] === "scrollend";
  if (target && /^(?:click|mousedown|pointerdown)$/.test(values[0])) clickable.add(target);
  return Reflect.apply(add, target, values);
});
wrap(window, "requestAnimationFrame", (...call) => {
  listens = true; // it may look at the scroll position in each frame
  return Reflect.apply(...call);
});
wrap(IntersectionObserver.prototype, "observe", (...call) => {
  observes = true;
  return Reflect.apply(...call);
});
