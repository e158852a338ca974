// Light or dark: as the system has it, unless the state's `theme` key says otherwise.
import { element } from "dwell/dom.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/**
 * Keeps the page in its theme.
 * @param {import("dwell/state.js").State} state
 * @param {() => void} redraw is called when the system's theme changes
 * @returns {HTMLButtonElement} switches to the other theme
 */
export function themeSwitch(state, redraw) {
  const root = document.documentElement;
  const system = () => (systemIsDark.matches ? "dark" : "light");
  const other = () => (root.dataset.theme === "dark" ? "light" : "dark");
  const onclick = () => state.set({ theme: other() === system() ? null : other() });
  const button = element("button", { id: "theme", onclick }, "◐");
  function apply() {
    root.dataset.theme = ["light", "dark"].find((name) => name === state.get("theme")) ?? system();
    button.title = button.ariaLabel = `Switch to the ${other()} theme`;
  }
  state.listen(apply);
  systemIsDark.addEventListener("change", () => {
    apply();
    redraw();
  });
  apply();
  return button;
}
