// Joins a snapshot's lists into a cluster, and sums up cards.
/** @import {Card, Cluster, Hold, Machine, NodeFacts, Pod, PodFacts, Queue, Snapshot} from "./types.js" */

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} amount
 */
export function sum(items, amount) {
  return items.reduce((total, item) => total + amount(item), 0);
}

/** @param {{namespace: string, name: string}} object */
function keyOf(object) {
  return `${object.namespace}/${object.name}`;
}

/**
 * @param {NodeFacts} facts
 * @returns {Machine}
 */
function makeNode(facts) {
  const cards = facts.cards.map((card) => ({
    ...card,
    seats: [],
    booked: { memory: 0, compute: 0 },
  }));
  return { ...facts, cards, pods: [], words: "" };
}

/**
 * @param {PodFacts} facts
 * @returns {Pod}
 */
function makePod(facts) {
  const key = keyOf(facts);
  return {
    ...facts,
    key,
    words: [key, facts.state, facts.queue, facts.gang].join(" ").toLowerCase(),
  };
}

/**
 * @param {Card} card
 * @param {Pod} pod
 * @param {Hold} hold
 */
function seatPod(card, pod, hold) {
  card.seats.push({ pod, hold, fraction: 1 });
  card.booked.memory += hold.memory ?? 0;
  card.booked.compute += hold.compute ?? 0;
}

/**
 * A card is as full as its memory or its compute, whichever is fuller, and its seats divide that.
 * @param {Card} card
 */
function divideCard(card) {
  card.seats.sort((a, b) => (a.pod.key < b.pod.key ? -1 : 1));
  if (card.id === undefined) return;
  /** @param {"memory" | "compute"} part */
  const fullness = (part) => (card[part] ? card.booked[part] / card[part] : 0);
  const fuller = fullness("compute") > fullness("memory") ? "compute" : "memory";
  const whole = Math.max(card[fuller] ?? 0, card.booked[fuller], 1);
  for (const seat of card.seats) seat.fraction = (seat.hold[fuller] ?? 0) / whole;
}

/**
 * Whether it has no tenant, and could take one.
 * @param {Machine} node
 * @param {Card} card
 */
export function isIdle(node, card) {
  return !card.seats.length && !card.unhealthy && !card.cordoned && !node.closed;
}

/** @param {Machine} node */
function wordsOfNode(node) {
  const words = new Set([node.name, node.closed]);
  for (const card of node.cards) {
    words.add(card.model);
    if (isIdle(node, card)) words.add("idle");
    if (card.unhealthy) words.add("unhealthy");
    if (card.cordoned) words.add("cordoned");
  }
  return [...words].join(" ").toLowerCase();
}

/**
 * @param {Snapshot} snapshot
 * @returns {Cluster}
 */
export function clusterOf(snapshot) {
  /** @type {Cluster} */
  const cluster = {
    snapshot,
    nodes: new Map(snapshot.nodes.map((node) => [node.name, makeNode(node)])),
    pods: new Map(snapshot.pods.map(makePod).map((pod) => [pod.key, pod])),
    queues: new Map(snapshot.queues.map((queue) => [queue.name, { ...queue, children: [] }])),
    gangs: new Map(
      snapshot.gangs.map((gang) => [keyOf(gang), { ...gang, key: keyOf(gang), pods: [] }]),
    ),
  };
  for (const pod of cluster.pods.values()) {
    cluster.gangs.get(pod.gang ?? "")?.pods.push(pod);
    const node = cluster.nodes.get(pod.node ?? "");
    if (!node) continue;
    node.pods.push(pod);
    for (const hold of pod.holds ?? []) seatPod(node.cards[hold.card], pod, hold);
  }
  for (const node of cluster.nodes.values()) {
    node.cards.forEach(divideCard);
    node.words = wordsOfNode(node);
  }
  for (const queue of cluster.queues.values()) {
    cluster.queues.get(queue.parent ?? "")?.children.push(queue);
  }
  return cluster;
}

/**
 * The queue and its descendants, each after its parent.
 * @param {Queue} queue
 * @param {number} depth
 * @returns {{queue: Queue, depth: number}[]}
 */
export function branchOf(queue, depth = 0) {
  return [{ queue, depth }, ...queue.children.flatMap((child) => branchOf(child, depth + 1))];
}

/** @param {Machine[]} nodes */
export function totalsOf(nodes) {
  const cards = nodes.flatMap((node) => node.cards);
  return {
    cards: cards.length,
    booked: sum(cards, (card) => sum(card.seats, (seat) => seat.fraction)),
    memory: sum(cards, (card) => card.memory ?? 0),
    bookedMemory: sum(cards, (card) => card.booked.memory),
    idle: sum(nodes, (node) => node.cards.filter((card) => isIdle(node, card)).length),
    unhealthy: cards.filter((card) => card.unhealthy).length,
  };
}
