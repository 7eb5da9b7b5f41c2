// The map: every node as a row of cards, grouped by their model.
/** @import {Card, Cluster, Machine, Pod, View} from "./types.js" */
import { addressOf } from "./address.js";
import { branchOf, sum, totalsOf } from "./cluster.js";
import { el, withAttributes } from "./dom.js";
import { podMatches } from "./search.js";
import { colourOf } from "./tenants.js";
import { cardSize, counted, figure, listed, percent } from "./words.js";

/** The first that has room for the cards is used, so a search also zooms in. */
const SCALES = [
  { name: "large", cardsMax: 320 },
  { name: "medium", cardsMax: 1600 },
  { name: "small", cardsMax: Infinity },
];
const CARDS_IN_ROW_MAX = 16;
const DOMAIN = /(?<=.)\.[a-z].*/;
/** Of a card's height, so that no tenant is too small to see. */
const SLIVER = 0.08;

/** @param {Card} card */
export function modelOf(card) {
  return card.id === undefined
    ? "Whole card"
    : listed(card.model, card.memory && cardSize(card.memory));
}

/**
 * Whether a pod is, or is part of, what is open. Undefined if that is nothing, or a node.
 * @param {Cluster} cluster
 * @param {View} view
 * @returns {((pod: Pod) => boolean) | undefined}
 */
export function choiceTest(cluster, { choice }) {
  if (choice?.kind === "pod") return (pod) => pod.key === choice.key;
  if (choice?.kind === "gang") return (pod) => pod.gang === choice.key;
  const queue = choice?.kind === "queue" ? cluster.queues.get(choice.key) : undefined;
  const names = queue && new Set(branchOf(queue).map((each) => each.queue.name));
  return names && ((pod) => names.has(pod.queue ?? ""));
}

/**
 * Tenants are bands of one gradient, as an element each would make a large map slow.
 * @param {Card} card
 * @param {(pod: Pod) => string} paint
 */
function bandsOf(card, paint) {
  const heights = card.seats.map((seat) => Math.max(seat.fraction, SLIVER));
  const whole = Math.max(1, sum(heights, Number));
  let top = 0;
  const bands = card.seats.map((seat, index) => {
    top += heights[index] / whole;
    const end = `${(100 * top).toFixed(1)}%`;
    const isLast = index === card.seats.length - 1;
    const colour = paint(seat.pod);
    return isLast ? `${colour} 0 ${end}` : `${colour} 0 calc(${end} - var(--seam)), #0000 0 ${end}`;
  });
  return `linear-gradient(to top, ${bands.join(", ")}, #0000 0)`;
}

/**
 * @param {Machine} node
 * @param {Card} card
 * @param {(pod: Pod) => string} paint
 */
function cardCell(node, card, paint) {
  const cell = el("i.card");
  if (card.unhealthy) cell.classList.add("unhealthy");
  else if (card.cordoned || node.closed) cell.classList.add("closed");
  if (card.seats.length) cell.style.backgroundImage = bandsOf(card, paint);
  return cell;
}

/** @param {Machine[]} nodes */
export function usageWords(nodes) {
  const { cards, booked, idle, unhealthy } = totalsOf(nodes);
  return listed(
    counted(cards, "card"),
    cards && `${percent(booked, cards)} booked`,
    idle && `${figure(idle)} idle`,
    unhealthy && `${figure(unhealthy)} unhealthy`,
  );
}

/**
 * @param {View} view
 * @param {Machine} node
 * @param {(pod: Pod) => string} paint
 */
function nodeTile(view, node, paint) {
  const cards = el("span.cards", ...node.cards.map((card) => cardCell(node, card, paint)));
  const name = el("span.name", el("bdi", node.name.replace(DOMAIN, "")));
  const tile = el(node.trouble ? "a.node.troubled" : "a.node", name, cards);
  if (view.choice?.kind === "node" && view.choice.key === node.name) tile.ariaCurrent = "true";
  return withAttributes(tile, {
    href: addressOf({ kind: "node", key: node.name }),
    tabindex: "-1",
    "data-node": node.name,
    "aria-label": listed(node.name, usageWords([node]), node.closed, node.trouble && "in trouble"),
  });
}

/** @param {Machine} node */
function groupOf(node) {
  const models = new Set(node.cards.map(modelOf));
  if (models.size !== 1) return models.size ? "Mixed models" : "No cards";
  return node.cards[0].id === undefined ? "Whole cards, with no inventory" : modelOf(node.cards[0]);
}

/**
 * What does not match the search, or is not what is open, fades. What is open but holds no card
 * would fade all, and so does not count.
 * @param {Cluster} cluster
 * @param {View} view
 * @returns {(pod: Pod) => string}
 */
function painter(cluster, view) {
  const isChosen = choiceTest(cluster, view);
  const isOnMap =
    isChosen && [...cluster.pods.values()].some((pod) => pod.holds?.length && isChosen(pod));
  return (pod) =>
    (isOnMap ? isChosen(pod) : podMatches(cluster, view, pod))
      ? colourOf(view, pod[view.tenancy])
      : "var(--faded)";
}

/**
 * @param {Cluster} cluster
 * @param {View} view
 * @param {Machine[]} nodes
 */
export function cardMap(cluster, view, nodes) {
  const cardCount = sum(nodes, (node) => node.cards.length);
  const scale = SCALES.find((each) => cardCount <= each.cardsMax)?.name;
  const paint = painter(cluster, view);
  const groups = [...Map.groupBy(nodes, groupOf)].sort(([a], [b]) => (a < b ? -1 : 1));
  return groups.map(([title, members]) => {
    const widest = Math.max(...members.map((node) => node.cards.length));
    const grid = el(
      `div.nodes.${widest ? scale : "large"}`,
      ...members.map((node) => nodeTile(view, node, paint)),
    );
    grid.style.setProperty("--columns", String(Math.min(widest, CARDS_IN_ROW_MAX) || 1));
    const words = listed(counted(members.length, "node"), widest && usageWords(members));
    return el("section", el("h3", el("bdi", title), el("span.note", words)), grid);
  });
}
