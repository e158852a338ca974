/** @type {import("dwell/view.js").View} */
export function summaryView(panel, page) {
  return () => panel.replaceChildren(String(page.selection().totalNs));
}
