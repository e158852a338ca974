/** @type {import("dwell/view.js").View} */
export function flameView(panel, page) {
  return () => panel.replaceChildren(String(page.selection().totalNs));
}
