// Suggestions, and the words behind them marked in the question's text.

import { element, percent } from "./dom.js";
import { hasTag } from "./tags.js";

// Chinese and Japanese have no spaces, so their characters never block a match at a word's edge.
const LETTER = String.raw`[[\p{L}\p{N}\p{M}]--[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]]`;
const EDGE = `(?:(?<!${LETTER})|(?!${LETTER}))`;

/** Returns a function from text to nodes, with every word of the evidence in a <mark>. */
export function marker(suggestions) {
  const words = [...new Set(suggestions.flatMap(({ words }) => words ?? []))];
  if (!words.length) return (text) => [text];
  const choices = words
    .sort((first, second) => second.length - first.length)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const pattern = new RegExp(`${EDGE}(${choices.join("|")})${EDGE}`, "iv");
  return (text) => text.split(pattern).map((part, index) => (index % 2 ? element("mark", {}, part) : part));
}

/** Lights the words behind the chosen tags, and more brightly those behind the one pointed at. */
export function light(container, suggestions, chosen, pointed) {
  const wordsOf = (tags) =>
    new Set(suggestions.flatMap(({ tag, words = [] }) => (hasTag(tags, tag) ? words : [])).map((word) => word.toLowerCase()));
  const [soft, bright] = [wordsOf(chosen), wordsOf(pointed ? [pointed] : [])];
  for (const mark of container.querySelectorAll("mark")) {
    const word = mark.textContent.toLowerCase();
    mark.className = bright.has(word) ? "pointed" : soft.has(word) ? "chosen" : "";
  }
}

/** One row for each suggestion: buttons if there is a `toggle`. */
export function suggestionRows(suggestions, chosen, { point, toggle }) {
  return suggestions.map(({ tag, probability, words = [], name_appears: named }, index) => {
    const bar = element("span", { class: "bar" });
    bar.style.setProperty("--share", percent(probability));
    const isChosen = hasTag(chosen, tag);
    return element(
      toggle ? "button" : "div",
      {
        class: isChosen ? "suggestion chosen" : "suggestion",
        onpointermove: () => point(tag),
        onpointerleave: () => point(null),
        onfocus: () => point(tag),
        onblur: () => point(null),
        ...(toggle && { "aria-pressed": isChosen, onclick: () => toggle(tag) }),
      },
      element(toggle ? "kbd" : "span", { class: "rank" }, index + 1),
      element("span", { class: "name" }, tag),
      element("span", { class: "probability" }, percent(probability)),
      bar,
      element(
        "span",
        { class: "why", title: words.join(", ") },
        named && element("span", { class: "badge", title: "The tag's name is in the question" }, "named"),
        words.join(" · ") || (named ? "" : "no word stands out"),
      ),
    );
  });
}
