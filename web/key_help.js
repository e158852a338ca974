// What `?` shows on the page of `dwell view`.

/** @type {Record<string, import("dwell/keys.js").KeyHelp[]>} */
export const KEY_HELP = {
  "Everywhere": [
    ["1–7", "Show a tab"],
    ["/", "Search for functions; on the timeline, for threads"],
    ["t", "Choose threads"],
    ["g", "Go to the activity strip"],
    ["x", "Clear the filters"],
    ["Alt+←", "Undo, as Back does"],
    ["?", "This help"],
  ],
  "Activity strip": [
    ["+ -", "Narrow or widen the range"],
    ["← →", "Move the range"],
    ["Esc", "Clear the range"],
  ],
  "Flame graph": [
    ["← ↑ → ↓", "Move between frames"],
    ["Enter", "Zoom to the frame"],
    ["Esc", "Zoom out"],
  ],
  "Call tree and functions": [
    ["↑ ↓", "Select a row"],
    ["← →", "Fold or unfold a call"],
    ["Enter", "Show it in the flame graph"],
  ],
  "Timeline": [
    ["w s", "Zoom in or out"],
    ["a d", "Pan"],
    ["← ↑ → ↓", "Select a slice"],
    ["Enter", "Follow its waker, or fold a process"],
    ["z", "Zoom to the slice"],
    ["Home", "Show the whole time"],
    ["r", "Make the slice or the view the range"],
    ["p", "Show the critical path"],
    ["Esc", "Clear the slice, then the range"],
  ],
  "Requests": [
    ["↑ ↓", "On the map: select from a longer or shorter latency on"],
    ["Shift+↑ Shift+↓", "Move the longest latency that is selected"],
    ["+ - ← →", "Size and move the time that is selected"],
    ["Enter", "In the list: show the path on the timeline"],
    ["Esc", "Clear the selection"],
  ],
};
