/** @type {import("dwell/view.js").View} */
export function treeView(panel, page) {
  return () => panel.replaceChildren(String(page.selection().totalNs));
}
