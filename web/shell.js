// The header of a page, and the drawing of what is below it.
import { element } from "dwell/dom.js";
import { themeSwitch } from "dwell/theme.js";

/**
 * @param {import("dwell/state.js").State} state
 * @param {object} page
 * @param {string} page.title
 * @param {string[]} page.facts
 * @param {HTMLElement[]} [page.buttons] for the header
 * @param {HTMLElement[]} page.nodes
 * @param {() => void} page.draw after a change of the state, size or theme, at most once a frame
 */
export function showPage(state, { title, facts, buttons = [], nodes, draw }) {
  let isDue = false;
  function drawNow() {
    isDue = false;
    try {
      draw();
    } finally {
      if (!isDue) delete document.body.dataset.busy;
    }
  }
  function drawSoon() {
    if (!isDue) requestAnimationFrame(drawNow);
    isDue = true;
    document.body.dataset.busy = "";
  }
  document.title = `${title} · dwell`;
  document.body.append(
    element("header", {},
      element("span", { class: "brand" }, "dwell"),
      element("h1", { title }, title),
      element("span", { id: "facts", class: "faint" }, facts.filter(Boolean).join(" · ")),
      themeSwitch(state, drawSoon), ...buttons),
    ...nodes);
  state.listen(drawSoon);
  addEventListener("resize", drawSoon);
  drawSoon();
}
