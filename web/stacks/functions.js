/** @type {import("dwell/view.js").View} */
export function functionsView(panel, page) {
  return () => panel.replaceChildren(String(page.selection().totalNs));
}
