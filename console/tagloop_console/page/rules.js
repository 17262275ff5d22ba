// Tag rules: blocked tags, synonyms and declared tags.

import { get, post, shared } from "./api.js";
import { complete, normalized } from "./completion.js";
import { byId, element, nothing, show, toast, whole } from "./dom.js";

const SHOWN = 100; // a site can load tens of thousands; typing in the form narrows the list
const NONE = { blocked: [], synonyms: {}, declared: [] };
let current = NONE;

async function change(rule) {
  current = await post("rules", { site: shared.site, ...rule });
  toast("Saved. It takes effect within seconds.");
}

function drawList(id, entries, action, verb) {
  const typed = normalized(byId(id).previousElementSibling.elements.tag.value);
  const matches = entries.filter(([, text]) => text.includes(typed));
  const row = ([tag, text]) =>
    element(
      "li",
      {},
      text,
      element(
        "button",
        { class: "quiet", "aria-label": `${verb} ${tag}`, onclick: () => change({ action, tag }).then(draw) },
        verb,
      ),
    );
  show(
    byId(id),
    matches.slice(0, SHOWN).map(row),
    matches.length > SHOWN && nothing(`${whole(matches.length - SHOWN)} more. Type to narrow the list.`, "li"),
    !entries.length && nothing("None yet.", "li"),
  );
}

function draw() {
  const plain = (tags) => tags.map((tag) => [tag, tag]);
  const merged = Object.entries(current.synonyms).map(([tag, target]) => [tag, `${tag} → ${target}`]);
  drawList("blocked", plain(current.blocked), "unblock", "Unblock");
  drawList("synonyms", merged, "remove_synonym", "Separate");
  drawList("declared", plain(current.declared), "undeclare", "Remove");
}

async function refresh() {
  const { site } = shared;
  const before = current;
  const read = site === null ? NONE : await get("rules", { site });
  if (site === shared.site && current === before) current = read;
  draw();
}

for (const input of byId("view-rules").querySelectorAll(".completing input")) complete(input);
for (const form of byId("view-rules").querySelectorAll("form")) {
  form.addEventListener("input", draw);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    await change({ action: form.dataset.action, ...Object.fromEntries(new FormData(form)) });
    form.reset();
    draw();
  });
}

export const rules = { refresh };
