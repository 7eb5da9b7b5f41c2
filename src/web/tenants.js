// Tenants' colours, and the legend.
/** @import {Cluster, View} from "./types.js" */
import { sum } from "./cluster.js";
import { el, withAttributes } from "./dom.js";
import { counted, figure } from "./words.js";

/** As many as page.css has. More could not be told apart. */
const COLOUR_COUNT = 10;

/**
 * The tenant that has each colour. It keeps that while it holds a card, so the map stays still.
 * @type {Record<View["tenancy"], (string | undefined)[]>}
 */
const colourOwners = { namespace: [], queue: [] };

/**
 * How many cards each tenant holds, the largest first.
 * @param {Cluster} cluster
 * @param {View} view
 */
export function tenantsOf(cluster, view) {
  /** @type {Map<string, number>} */
  const held = new Map();
  for (const node of cluster.nodes.values()) {
    for (const { pod, fraction } of node.cards.flatMap((card) => card.seats)) {
      const tenant = pod[view.tenancy] ?? "";
      held.set(tenant, (held.get(tenant) ?? 0) + fraction);
    }
  }
  return new Map([...held].sort(([a, x], [b, y]) => y - x || (a < b ? -1 : 1)));
}

/**
 * @param {View} view
 * @param {Map<string, number>} tenants
 */
export function dealColours(view, tenants) {
  const owners = colourOwners[view.tenancy];
  const newcomers = [...tenants.keys()].filter((tenant) => !owners.includes(tenant));
  for (let colour = 0; colour < COLOUR_COUNT; colour++) {
    const owner = owners[colour];
    if (owner === undefined || !tenants.has(owner)) owners[colour] = newcomers.shift();
  }
}

/**
 * @param {View} view
 * @param {string} tenant
 */
export function colourOf(view, tenant = "") {
  const colour = colourOwners[view.tenancy].indexOf(tenant);
  return `var(--tenant-${colour < 0 ? "other" : colour})`;
}

/**
 * @param {View} view
 * @param {string} [tenant]
 */
export function swatch(view, tenant) {
  const element = el("i.swatch");
  element.style.background = colourOf(view, tenant);
  return element;
}

/**
 * @param {View} view
 * @param {string} tenant
 * @param {number} cards
 */
function tenantButton(view, tenant, cards) {
  const name = el("bdi", tenant || "no queue");
  return withAttributes(el("button", swatch(view, tenant), name, el("span.note", figure(cards))), {
    "data-tenant": tenant,
    "aria-pressed": String(view.tenant === tenant),
    title: `${counted(cards, "card")}. Press to show only these, or all again.`,
  });
}

/**
 * The chosen tenant stays after its last pod has gone, as its button is the way back.
 * @param {View} view
 * @param {Map<string, number>} tenants
 */
export function legend(view, tenants) {
  const owners = colourOwners[view.tenancy];
  const named = [...tenants.keys()].filter((tenant) => owners.includes(tenant));
  if (view.tenant !== undefined && !named.includes(view.tenant)) named.push(view.tenant);
  const others = [...tenants].filter(([tenant]) => !named.includes(tenant));
  const othersHold = el("span.note", figure(sum(others, ([, cards]) => cards)));
  return [
    ...named.map((tenant) => tenantButton(view, tenant, tenants.get(tenant) ?? 0)),
    others.length && el("span", el("i.swatch"), counted(others.length, "other"), othersHold),
  ];
}
