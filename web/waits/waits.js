/** @type {import("dwell/view.js").View} */
export function waitsView(panel, page) {
  return () => panel.replaceChildren(String(page.selection().totalNs));
}
