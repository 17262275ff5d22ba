// A question's body. The server has sanitized its HTML, and only here does the page parse any.

import { element } from "./dom.js";

const policy = window.trustedTypes?.createPolicy("question", { createHTML: (html) => html });
const LINK = { target: "_blank", rel: "noopener noreferrer" };

function resolved(href, base) {
  try {
    const url = new URL(href, base ?? undefined);
    return ["http:", "https:", "mailto:"].includes(url.protocol) ? url : null;
  } catch {
    return null;
  }
}

/** A link that shows where it leads. An address that cannot be followed stays as text. */
export function link(href, base, ...children) {
  const url = href && resolved(href, base);
  if (!url) return element("span", {}, ...children, href && ` (${href})`);
  const anchor = element("a", { href: url, title: url, ...LINK }, ...children);
  if (!anchor.textContent.trim()) anchor.append(url.href);
  if (!anchor.textContent.includes(url.host)) anchor.dataset.host = url.host;
  return anchor;
}

/** The nodes of a question's `html`, with `mark` applied to their text. Nothing in them loads. */
export function prose({ html = "", url }, mark = (text) => [text]) {
  const template = element("template");
  template.innerHTML = policy?.createHTML(html) ?? html;
  const { content } = template;
  const replace = (selector, make) => content.querySelectorAll(selector).forEach((old) => old.replaceWith(make(old)));
  // Images go first, while they are still in the template, where they cannot load.
  replace("img", (image) => {
    const label = element("span", { class: "image" }, image.alt ? `Image: ${image.alt}` : "Image");
    return image.closest("a") ? label : link(image.getAttribute("src"), url, label);
  });
  replace("a", (anchor) => link(anchor.getAttribute("href"), url, ...anchor.childNodes));
  replace("h1, h2, h3, h4, h5, h6", (heading) => element("p", { class: "subheading" }, ...heading.childNodes));
  replace("th:empty", () => element("td"));
  for (const table of content.querySelectorAll("table")) table.tabIndex = 0; // so that keys scroll it
  const walker = document.createTreeWalker(content, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const text of texts) text.replaceWith(...mark(text.data));
  return [...content.childNodes];
}
