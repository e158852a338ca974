// What `?` shows on the page of `dwell view`.

/** @type {Record<string, import("dwell/keys.js").KeyHelp[]>} */
export const KEY_HELP = {
  "Everywhere": [
    ["1 … 6", "Show a tab"],
    ["/", "Search for functions"],
    ["t", "Choose threads"],
    ["r", "Go to the activity strip"],
    ["x", "Clear the filters"],
    ["Alt+←", "Undo, as Back does"],
    ["?", "This help"],
  ],
  "Activity strip": [
    ["+ -", "Narrow or widen the range"],
    ["← →", "Move the range"],
    ["Esc", "Clear the range"],
  ],
};
