// The panel that shows one node, pod, gang or queue.
/** @import {Ask, Card, Child, Choice, Cluster, Gang, Hold, Machine, Pod, Portion, Queue, View} from "./types.js" */
import { link, OVERVIEW } from "./address.js";
import { el, foldedList, meter, withAttributes } from "./dom.js";
import { countedTitle, podRow, whyGangWaits } from "./lists.js";
import { choiceTest, modelOf } from "./map.js";
import { demandWords, shareBar, shareWords } from "./queues.js";
import { cardSize, counted, figure, listed, size } from "./words.js";

const STATE_WORDS = {
  bound: "On its node",
  placed: "Would be placed",
  waiting: "Waiting",
  leaving: "Being deleted",
  preempted: "Would be preempted",
};

/** @param {[string, Child][]} facts Those with no value are left out. */
function factList(...facts) {
  const known = facts.filter(([, value]) => value);
  return el("dl.facts", ...known.flatMap(([name, value]) => [el("dt", name), el("dd", value)]));
}

/**
 * @param {string} name
 * @param {HTMLElement} bar
 * @param {string} words
 */
function gauge(name, bar, words) {
  return el("div.gauge", el("span", name), bar, el("span.note", words));
}

/**
 * @param {View} view
 * @param {Pod[]} pods
 * @param {string} title
 */
function podSection(view, pods, title = "Pods") {
  const rows = foldedList(view, { id: `pods of ${view.choice?.key}`, length: 20 }, pods, (pod) =>
    podRow(view, pod),
  );
  return pods.length && el("section", countedTitle(title, pods.length), rows);
}

/**
 * @param {Card} card
 * @param {Hold} hold
 */
function holdWords(card, { memory = 0, compute = 0 }) {
  if (card.id === undefined) return "whole";
  return listed(memory && cardSize(memory), compute && `${compute}%`) || "a slot";
}

/** @param {Card} card */
function cardTitle(card) {
  const flag =
    (card.unhealthy && el("b.bad", "unhealthy")) || (card.cordoned && el("b.warn", "cordoned"));
  return el("h3", `Card ${card.index}`, el("bdi.note", modelOf(card)), flag);
}

/**
 * @param {View} view
 * @param {Card} card
 */
export function cardFacts(view, card) {
  const { memory = 0, compute = 0, booked } = card;
  const computeWords = `${booked.compute}%${compute === 100 ? "" : ` of ${compute}%`}`;
  return el(
    "div.card-facts",
    cardTitle(card),
    memory &&
      gauge(
        "Memory",
        meter(booked.memory, memory),
        `${cardSize(booked.memory)} of ${cardSize(memory)}`,
      ),
    compute && gauge("Compute", meter(booked.compute, compute), computeWords),
    el("ul.rows", ...card.seats.map(({ pod, hold }) => podRow(view, pod, holdWords(card, hold)))),
  );
}

/**
 * @param {View} view
 * @param {Machine} node
 */
function nodeDetails(view, node) {
  const { cpu, memory } = node;
  const isCounted = node.cards.some((card) => card.id === undefined);
  const cards = node.cards.map((card, position) =>
    el(
      position === view.choice?.card ? "section.chosen" : "section",
      cardFacts(view, card),
      card.id && el("code.note", card.id),
    ),
  );
  return [
    el(
      "section",
      node.trouble && el("p.notice", node.trouble),
      gauge("CPU", meter(cpu.used, cpu.total), `${figure(cpu.used)} of ${figure(cpu.total)}`),
      gauge(
        "Memory",
        meter(memory.used, memory.total),
        `${size(memory.used)} of ${size(memory.total)}`,
      ),
      factList(["State", node.closed], ["Taints", node.taints.join("\n")]),
      isCounted && el("p.note", "This node only counts its cards. Which pod has which is made up."),
    ),
    ...cards,
    podSection(
      view,
      node.pods.filter((pod) => !pod.holds?.length),
      "Pods with no card",
    ),
  ];
}

/** @param {Ask} ask */
function askWords({ container, count, memory, unit, percent, compute }) {
  if (percent === 100 && compute === 100) return `${counted(count, "whole card")} (${container})`;
  const amount = memory && (unit ? `${memory} ${unit}` : cardSize(memory));
  const words = listed(
    counted(count, "card"),
    amount,
    percent && `${percent}% of the memory`,
    compute && `${compute}% compute`,
  );
  return `${words} (${container})`;
}

/** @param {Pod} pod */
function podFacts(pod) {
  const requests = listed(
    pod.milliCpu && counted(pod.milliCpu / 1000, "CPU"),
    pod.bytes && size(pod.bytes),
  );
  return factList(
    ["State", STATE_WORDS[pod.state]],
    ["Node", pod.node && link("node", pod.node)],
    ["Queue", pod.queue && link("queue", pod.queue)],
    ["Gang", pod.gang && link("gang", pod.gang)],
    ["Asks for", [...(pod.asks ?? []).map(askWords), requests].filter(Boolean).join("\n")],
    ["Priority", pod.priority && figure(pod.priority)],
    ["Scheduler", pod.scheduler],
    ["Created", pod.created && new Date(pod.created).toLocaleString()],
  );
}

/**
 * @param {Cluster} cluster
 * @param {View} view
 * @param {Pod} pod
 */
function podDetails(cluster, view, pod) {
  const cards = cluster.nodes.get(pod.node ?? "")?.cards ?? [];
  // Only on a cluster, where the API server allows no name that a shell would take for more.
  const hint =
    view.isLive && pod.state === "waiting" && `allot why -n ${pod.namespace} ${pod.name}`;
  return [
    el(
      "section",
      pod.reason && el("p.notice", pod.reason),
      pod.warning && el("p.notice", pod.warning),
      podFacts(pod),
      hint && el("p.note", "For what would let it run: ", el("code", hint)),
    ),
    ...(pod.holds ?? []).map((hold) => el("section", cardFacts(view, cards[hold.card]))),
  ];
}

/**
 * @param {View} view
 * @param {Gang} gang
 */
function gangDetails(view, gang) {
  const reason = whyGangWaits(gang);
  const facts = factList(
    ["Queue", link("queue", gang.queue)],
    ["Needs", `${counted(gang.minMember, "pod")} at once`],
    ["Placed", figure(gang.placed)],
    ["Waiting", figure(gang.waiting)],
  );
  return [el("section", reason && el("p.notice", reason), facts), podSection(view, gang.pods)];
}

/** @param {Portion} portion */
function portionRow(portion) {
  const title = el("div.line", el("bdi", portion.resource), el("span.note", shareWords(portion)));
  return el("li.portion", title, shareBar(portion), el("p.note", demandWords(portion)));
}

/**
 * @param {Cluster} cluster
 * @param {View} view
 * @param {Queue} queue
 */
function queueDetails(cluster, view, queue) {
  const facts = factList(
    ["Parent", queue.parent && link("queue", queue.parent)],
    ["Weight", figure(queue.weight)],
  );
  const portions = queue.portions.toSorted((a, b) => (a.resource < b.resource ? -1 : 1));
  const pods = [...cluster.pods.values()].filter(choiceTest(cluster, view) ?? Boolean);
  return [
    el("section", queue.trouble && el("p.notice", `It ${queue.trouble}`), facts),
    portions.length &&
      el("section", el("h2", "Use of share"), el("ul.rows", ...portions.map(portionRow))),
    podSection(view, pods),
  ];
}

/**
 * Undefined if there is no such thing.
 * @param {Cluster} cluster
 * @param {View} view
 * @param {Choice} choice
 * @returns {Child[] | undefined}
 */
function detailsBody(cluster, view, { kind, key }) {
  const node = kind === "node" && cluster.nodes.get(key);
  if (node) return nodeDetails(view, node);
  const pod = kind === "pod" && cluster.pods.get(key);
  if (pod) return podDetails(cluster, view, pod);
  const gang = kind === "gang" && cluster.gangs.get(key);
  if (gang) return gangDetails(view, gang);
  const queue = kind === "queue" && cluster.queues.get(key);
  return queue ? queueDetails(cluster, view, queue) : undefined;
}

/**
 * @param {Cluster} cluster
 * @param {View} view
 * @param {Choice} choice
 */
export function details(cluster, view, choice) {
  const close = withAttributes(el("a.close", "Close"), { href: OVERVIEW });
  const title = el("h2", el("span.kind", choice.kind), el("bdi", choice.key));
  const absent = el("section", el("p.note", `There is no such ${choice.kind} now.`));
  return [el("div.title", title, close), ...(detailsBody(cluster, view, choice) ?? [absent])];
}
