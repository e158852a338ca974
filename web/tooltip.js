// The one box that follows the pointer.
import { element } from "dwell/dom.js";

const MARGIN = 14;
const box = element("div", { id: "tooltip", role: "tooltip", hidden: true });

/**
 * @param {{clientX: number, clientY: number}} at
 * @param {...(Node | string)} content
 */
export function showTooltip({ clientX, clientY }, ...content) {
  box.replaceChildren(...content);
  box.hidden = false;
  document.body.append(box);
  const left = Math.min(clientX + MARGIN, innerWidth - box.offsetWidth - MARGIN);
  const fits = clientY + 2 * MARGIN + box.offsetHeight < innerHeight;
  const top = fits ? clientY + MARGIN : clientY - MARGIN - box.offsetHeight;
  Object.assign(box.style, { left: `${Math.max(left, 0)}px`, top: `${Math.max(top, 0)}px` });
}

export function hideTooltip() {
  box.hidden = true;
}
