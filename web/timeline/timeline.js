/** @type {import("dwell/view.js").View} */
export function timelineView(panel, page) {
  return () => panel.replaceChildren(String(page.selection().totalNs));
}
