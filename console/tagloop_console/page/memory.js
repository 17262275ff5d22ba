// What the browser remembers. Where it may not store anything, the page works without.

import { shared } from "./api.js";

export const randomKey = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");

function slot(storage, name, fallback) {
  let value;
  return {
    get() {
      try {
        value ??= JSON.parse(window[storage].getItem(name()));
      } catch {}
      return (value ??= fallback);
    },
    set(next) {
      value = next;
      try {
        window[storage].setItem(name(), JSON.stringify(next));
      } catch {}
    },
  };
}

/** A value of this tab and this site, which outlasts a reload. */
export const tabSlot = (name, fallback) => slot("sessionStorage", () => `tagloop:${name}:${shared.site}`, fallback);

const browserSlot = slot("localStorage", () => "tagloop:browser", randomKey());
browserSlot.set(browserSlot.get());

/** Tells this browser's decisions from those of others who use the same token. */
export const browser = browserSlot.get();
