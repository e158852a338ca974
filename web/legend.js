// The colours of the states and kinds of wait. Pressing some selects only those.
import { element } from "dwell/dom.js";
import { activityOf, STATES } from "dwell/model.js";

/**
 * @param {string} activity
 * @returns {HTMLElement}
 */
export function swatch(activity) {
  return element("span", { class: "swatch", style: `background: var(--${activity})` });
}

/**
 * @param {import("dwell/view.js").Page} page
 * @returns {{node: HTMLElement, update: () => void}}
 */
export function legend({ model, state }) {
  const present = new Set(Array.from(model.shares.ns, (_, share) => activityOf(model, share)));
  const known = [...STATES, ...model.kinds];
  const chosen = () => new Set(state.list("activities").filter((name) => known.includes(name)));

  /** @param {string} name */
  function toggle(name) {
    const names = chosen();
    if (!names.delete(name)) names.add(name);
    state.set({ activities: [...names].join() });
  }

  const buttons = known.filter(Boolean).map((name) => element("button", {
    value: name, onclick: () => toggle(name),
    title: { runnable: "Waiting for a CPU", blocked: "Every kind of wait" }[name] ?? false,
  }, swatch(name), name));

  function update() {
    const names = chosen();
    for (const button of buttons) {
      const isKind = model.kinds.includes(button.value);
      const isChosen = names.has(button.value);
      button.ariaPressed = String(isChosen);
      button.hidden = isKind && !isChosen && !present.has(button.value);
      button.classList.toggle("off",
        names.size > 0 && !isChosen && !(isKind && names.has("blocked")));
    }
  }
  const attributes = { id: "legend", role: "group", "aria-label": "States and kinds of wait" };
  return { node: element("div", attributes, ...buttons), update };
}
