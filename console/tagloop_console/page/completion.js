// Completing a tag as it is typed.

import { get } from "./api.js";
import { element, show, whole } from "./dom.js";
import { hasTag, tagKey } from "./tags.js";

const SHOWN = 7;
const FRESH_MILLISECONDS = 5000;
let known = { tags: new Map(), loaded: 0 };
let boxes = 0;

async function loadTags() {
  if (Date.now() - known.loaded < FRESH_MILLISECONDS) return;
  const { tags } = await get("tags");
  known = { tags: new Map(tags.map((each) => [tagKey(each.tag), each])), loaded: Date.now() };
}

/** Commas part tags, unless the whole text is a known tag. A known tag gets the site's spelling. */
export function tagsIn(text) {
  const parts = known.tags.has(tagKey(text)) ? [text] : text.split(/[,，、]/);
  return parts.map((part) => known.tags.get(tagKey(part))?.tag ?? part.trim()).filter(Boolean);
}

/** The exact tag, then those that start so, then those that hold it; commonest first in each. */
function matching(typed, taken) {
  if (!typed) return [];
  const rank = ([key]) => (key === typed ? 0 : key.startsWith(typed) ? 1 : 2);
  return [...known.tags]
    .filter(([key]) => key.includes(typed) && !hasTag(taken, key))
    .sort((first, second) => rank(first) - rank(second))
    .slice(0, SHOWN)
    .map(([, each]) => each);
}

/**
 * Tab takes the first match unless the tag is already complete, and the arrows take any other.
 * Enter alone leaves the text as typed. In a list, only what follows the last comma is completed.
 */
export function complete(input, { taken = () => [], picked = () => {}, isList = false } = {}) {
  const start = () => (isList ? input.value.lastIndexOf(",") + 1 : 0);
  const typed = () => tagKey(input.value.slice(start()));
  const isComplete = () => known.tags.has(typed()) || hasTag(taken(), typed());
  const list = element("ul", { id: `options-${++boxes}`, class: "options", role: "listbox", "aria-label": "Known tags", hidden: "" });
  let options = [];
  let active = -1;

  function draw() {
    list.hidden = !options.length;
    list.classList.toggle("tab-completes", active < 0 && !isComplete());
    input.ariaExpanded = !list.hidden;
    input.setAttribute("aria-activedescendant", active < 0 ? "" : `${list.id}-${active}`);
    const item = ({ tag, questions }, index) =>
      element(
        "li",
        {
          id: `${list.id}-${index}`,
          role: "option",
          "aria-selected": index === active,
          onmousedown: (event) => pick(event, index),
        },
        element("span", {}, tag),
        element("span", { class: "muted" }, whole(questions)),
      );
    show(list, options.map(item));
  }

  function offer(matches) {
    options = matches;
    active = -1;
    draw();
  }

  function pick(event, index) {
    event.preventDefault();
    input.value = input.value.slice(0, start()) + options[index].tag;
    offer([]);
    picked();
  }

  const update = () => offer(document.activeElement === input ? matching(typed(), taken()) : []);

  input.after(list);
  Object.assign(input, { role: "combobox", autocomplete: "off", autocapitalize: "off", spellcheck: false, ariaExpanded: false });
  input.setAttribute("aria-controls", list.id);
  input.addEventListener("focus", () => loadTags().then(update, () => {}));
  input.addEventListener("input", update);
  input.addEventListener("blur", () => offer([]));
  input.addEventListener("keydown", (event) => {
    if (!options.length || event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      active = (Math.max(active, step < 0 ? 0 : -1) + step + options.length) % options.length;
      draw();
    } else if ((event.key === "Tab" && !event.shiftKey && (active >= 0 || !isComplete())) || (event.key === "Enter" && active >= 0)) {
      pick(event, Math.max(active, 0));
    } else if (event.key === "Escape") {
      event.preventDefault();
      offer([]);
    } else if (event.key === "Enter") {
      offer([]);
    }
  });
}
