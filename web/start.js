// Runs a page's main module, and says so if that fails.
import { element } from "dwell/dom.js";

/** @param {string} entry such as "dwell/view.js" */
export async function start(entry) {
  try {
    await import(entry);
  } catch (error) {
    document.body.replaceChildren(element("main", { class: "empty", role: "alert" },
      element("h1", {}, "This page cannot be shown"),
      element("p", {}, "The file may be damaged or cut short, or the browser older than 2024. ",
        "Make the page again, or try a newer browser."),
      element("code", {}, String(error))));
    console.error(error);
  }
}
