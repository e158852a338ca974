// Tabs, of which the state's `tab` key names the one that shows.
import { element } from "dwell/dom.js";
import { bindKeys } from "dwell/keys.js";
import { hideTooltip } from "dwell/tooltip.js";

/**
 * @param {import("dwell/state.js").State} state
 * @param {[name: string, label: string, fill: (panel: HTMLElement) => () => void][]} views
 * @returns {{list: HTMLElement, main: HTMLElement, draw: () => void}}
 */
export function makeTabs(state, views) {
  const tabs = views.map(([name, label, fill]) => ({
    name, fill,
    button: element("button", {
      role: "tab", "aria-controls": name, onclick: () => state.set({ tab: name }),
    }, label),
    panel: element("section", { id: name, role: "tabpanel", "aria-label": label, hidden: true }),
    update: /** @type {(() => void) | undefined} */ (undefined),
  }));
  const present = () => Math.max(tabs.findIndex((tab) => tab.name === state.get("tab")), 0);

  /** @param {number} index */
  function choose(index) {
    const { button } = tabs[(index + tabs.length) % tabs.length];
    button.focus();
    button.click();
  }

  function draw() {
    const shown = tabs[present()];
    const hasLostFocus = tabs.some((tab) =>
      tab !== shown && tab.panel.contains(document.activeElement));
    if (shown.panel.hidden) hideTooltip();
    for (const tab of tabs) {
      tab.panel.hidden = tab !== shown;
      tab.button.ariaSelected = String(tab === shown);
      tab.button.tabIndex = tab === shown ? 0 : -1;
    }
    if (hasLostFocus) shown.button.focus();
    (shown.update ??= shown.fill(shown.panel))();
  }

  const list = element("nav", { role: "tablist" }, ...tabs.map((tab) => tab.button));
  list.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    choose(present() + step);
  });
  bindKeys(Object.fromEntries(tabs.map((_, index) => [index + 1, () => choose(index)])));
  return { list, main: element("main", {}, ...tabs.map((tab) => tab.panel)), draw };
}
