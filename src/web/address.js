// What is open is in the address, so that links and the Back button work.
/** @import {Choice, Kind} from "./types.js" */
import { el, withAttributes } from "./dom.js";

/** An empty fragment would scroll to the top. */
export const OVERVIEW = "#overview";

/** @type {Kind[]} */
const KINDS = ["node", "pod", "gang", "queue"];

/** @param {Choice} choice */
export function addressOf({ kind, key, card }) {
  const fields = new URLSearchParams({ [kind]: key });
  if (card !== undefined) fields.set("card", String(card));
  return `#${fields}`;
}

/** @returns {Choice | undefined} */
export function currentChoice() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const kind = KINDS.find((each) => fields.has(each));
  const card = fields.has("card") ? Number(fields.get("card")) : undefined;
  return kind && { kind, key: fields.get(kind) ?? "", card };
}

/**
 * @param {Kind} kind
 * @param {string} key
 * @param {number} [card]
 */
export function link(kind, key, card) {
  return withAttributes(el("a", key), { href: addressOf({ kind, key, card }) });
}
