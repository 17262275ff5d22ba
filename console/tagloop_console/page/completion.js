import { get, shared } from "./api.js";
import { element, show, whole } from "./dom.js";

const SHOWN = 7;
const FRESH_MILLISECONDS = 5000;
let known = { site: null, tags: [], loaded: 0 };
let boxes = 0;

export const normalized = (tag) => tag.trim().toLowerCase();

async function loadTags() {
  const { site } = shared;
  if (known.site === site && Date.now() - known.loaded < FRESH_MILLISECONDS) return;
  known = { site, tags: (await get("tags", { site })).tags, loaded: Date.now() };
}

/** The exact tag, then those that start so, then those that hold it; commonest first in each. */
function matching(typed, taken) {
  if (!typed || known.site !== shared.site) return [];
  const rank = ({ tag }) => (tag === typed ? 0 : tag.startsWith(typed) ? 1 : 2);
  return known.tags
    .filter(({ tag }) => tag.includes(typed) && !taken.includes(tag))
    .sort((first, second) => rank(first) - rank(second))
    .slice(0, SHOWN);
}

/** Tab takes the first match, and the arrows any other. Enter alone leaves the text as typed. */
export function complete(input, { taken = () => [], picked = () => {} } = {}) {
  const list = element("ul", { id: `options-${++boxes}`, class: "options", role: "listbox", hidden: "" });
  let options = [];
  let active = -1;

  function draw() {
    list.hidden = !options.length;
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
    input.value = options[index].tag;
    offer([]);
    picked();
  }

  const update = () => offer(document.activeElement === input ? matching(normalized(input.value), taken()) : []);

  input.after(list);
  Object.assign(input, { role: "combobox", autocomplete: "off", autocapitalize: "off", spellcheck: false });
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
    } else if ((event.key === "Tab" && !event.shiftKey) || (event.key === "Enter" && active >= 0)) {
      pick(event, Math.max(active, 0));
    } else if (event.key === "Escape") {
      event.preventDefault();
      offer([]);
    } else if (event.key === "Enter") {
      offer([]);
    }
  });
}
