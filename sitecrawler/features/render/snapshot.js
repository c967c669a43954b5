// Serializes the page, and gives `tab.py` the functions that it calls.

function childrenOf(node) {
  const slotted = node.assignedNodes?.() ?? [];
  return slotted.length ? slotted : [...(node.shadowRoot ?? node).childNodes];
}

// Copies the DOM as a reader sees it, with each shadow root inside its host. The copy is made in a
// document where no script runs. `twins` gets each node's copy.
let inert;
function copyOf(root, twins) {
  inert ??= document.implementation.createHTMLDocument("");
  const isDeep = (node) => (!hasShadow && !twins) || node.localName === "template";
  const copy = inert.importNode(root, isDeep(root));
  for (const open = isDeep(root) ? [] : [[root, copy]]; open.length; ) {
    const [node, twin] = open.pop();
    twins?.set(node, twin);
    for (const child of isDeep(node) ? [] : childrenOf(node)) {
      open.push([child, twin.appendChild(inert.importNode(child, isDeep(child)))]);
    }
  }
  return copy;
}

function snapshot(largest) {
  isDirty = true;
  scan();
  const page = backup ?? (lists.length ? backUp() : null), root = document.documentElement;
  for (const list of lists) list.writeTo(page);
  const copy = page?.copy ?? (root && copyOf(root));
  for (const node of copy?.querySelectorAll("noscript") ?? []) node.remove();
  const html = "<!DOCTYPE html>\n" + (copy?.outerHTML ?? "");
  const found = { links: [...links], navigation: leaving, read: [...read] };
  return JSON.stringify({ html: html.length > largest ? null : html, ...found });
}

const calls = { settle, scroll, walk, choose, canPress, press, writes, hasChangedList, collect, snapshot };
Object.defineProperty(window, "__sitecrawler", { value: Object.freeze(calls) });
