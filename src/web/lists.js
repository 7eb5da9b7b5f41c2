// Beside the map: the summary, the pods that were found, what waits, and what is wrong.
/** @import {Child, Cluster, Gang, Machine, Pod, View} from "./types.js" */
import { link } from "./address.js";
import { totalsOf } from "./cluster.js";
import { el, foldedList } from "./dom.js";
import { queueTree } from "./queues.js";
import { isFiltered, podMatches } from "./search.js";
import { swatch } from "./tenants.js";
import { cardSize, counted, figure, listed, percent } from "./words.js";

/**
 * @param {string} title
 * @param {string} value
 * @param {string} note
 * @param {string | false | 0} [tone]
 */
function summaryItem(title, value, note, tone) {
  return el(
    "div",
    el("dt", title),
    el("dd", el(tone ? `b.${tone}` : "b", value), " ", el("span.note", note)),
  );
}

/** @param {Cluster} cluster */
export function summary(cluster) {
  const nodes = [...cluster.nodes.values()].filter((node) => node.cards.length);
  const { cards, booked, memory, bookedMemory, idle, unhealthy } = totalsOf(nodes);
  const waiting = cluster.snapshot.pods.filter((pod) => pod.state === "waiting").length;
  const gangs = [...cluster.gangs.values()].filter(gangWaits).length;
  return [
    summaryItem("Cards", figure(cards), `on ${counted(nodes.length, "node")}`),
    summaryItem("Booked", percent(booked, cards), counted(booked, "card")),
    memory && summaryItem("Memory booked", percent(bookedMemory, memory), `of ${cardSize(memory)}`),
    summaryItem("Idle cards", figure(idle), ""),
    summaryItem(
      "Waiting pods",
      figure(waiting),
      gangs ? `including ${counted(gangs, "gang")}` : "",
      waiting && "warn",
    ),
    summaryItem("Unhealthy cards", figure(unhealthy), "", unhealthy && "bad"),
  ];
}

/**
 * @param {Child} title
 * @param {string} note
 * @param {string} [reason]
 */
function listRow(title, note, reason) {
  return el("li", el("div.line", title, el("span.note", note)), reason && el("p.reason", reason));
}

/**
 * @param {View} view
 * @param {Pod} pod
 * @param {string} note
 */
export function podRow(view, pod, note = pod.node ?? pod.state) {
  return listRow(el("span", swatch(view, pod[view.tenancy]), link("pod", pod.key)), note);
}

/**
 * @param {string} title
 * @param {number} count
 */
export function countedTitle(title, count) {
  return el("h2", title, el("span.note", figure(count)));
}

/**
 * @param {View} view
 * @param {Pod[]} pods
 */
function foundPods(view, pods) {
  const rows = foldedList(view, { id: "found", length: 8 }, pods, (pod) => podRow(view, pod));
  return el("section.found", countedTitle("Pods found", pods.length), rows);
}

/** @param {Gang} gang */
function gangWaits(gang) {
  return gang.waiting > 0 || (!gang.pods.length && gang.reason !== undefined);
}

/** @param {Gang} gang */
export function whyGangWaits(gang) {
  const waiter = gang.pods.find((pod) => pod.state === "waiting");
  return gangWaits(gang) ? (waiter?.reason ?? gang.reason) : undefined;
}

/**
 * @param {Cluster} cluster
 * @param {View} view
 * @param {Gang} gang
 */
function gangMatches(cluster, view, gang) {
  const words = `${gang.key} ${gang.queue} waiting`.toLowerCase();
  const standIn = { ...gang, state: /** @type {const} */ ("waiting"), words };
  return [standIn, ...gang.pods].some((pod) => podMatches(cluster, view, pod));
}

/**
 * A namespace's pods that wait for one reason are one row.
 * @param {Pod[]} pods
 */
function alikePods(pods) {
  return [...Map.groupBy(pods, (pod) => JSON.stringify([pod.namespace, pod.reason])).values()];
}

/** @param {Gang | Pod[]} waiter */
function waiterRow(waiter) {
  if (!Array.isArray(waiter)) {
    const note = `gang · ${waiter.placed} of ${waiter.minMember} placed`;
    const named = `gang ${waiter.key} `; // The title says that.
    const reason = whyGangWaits(waiter);
    const rest = reason?.startsWith(named) ? reason.slice(named.length) : reason;
    return listRow(link("gang", waiter.key), note, rest);
  }
  const [first] = waiter;
  return listRow(
    link("pod", first.key),
    waiter.length > 1 ? `and ${figure(waiter.length - 1)} more` : "pod",
    first.reason,
  );
}

/**
 * @param {Cluster} cluster
 * @param {View} view
 * @param {Pod[]} pods
 */
function waitingList(cluster, view, pods) {
  const gangs = [...cluster.gangs.values()].filter(gangWaits);
  const keys = new Set(gangs.map((gang) => gang.key));
  const loners = pods.filter((pod) => pod.state === "waiting" && !keys.has(pod.gang ?? ""));
  const waiters = [
    ...gangs.filter((gang) => gangMatches(cluster, view, gang)),
    ...alikePods(loners),
  ];
  const rows = foldedList(view, { id: "waiting", length: 4 }, waiters, waiterRow);
  const nothing = isFiltered(view) ? "Nothing that waits matches." : "Nothing waits.";
  return el("section.waiting", el("h2", "Waiting"), waiters.length ? rows : el("p.note", nothing));
}

/**
 * @param {View} view
 * @param {Pod[]} pods
 */
function preemptedList(view, pods) {
  const victims = pods.filter((pod) => pod.state === "preempted");
  const rows = foldedList(view, { id: "preempted", length: 4 }, victims, (pod) =>
    listRow(link("pod", pod.key), "", pod.reason),
  );
  return victims.length && el("section.preempted", countedTitle("Preempted", victims.length), rows);
}

/** @param {Machine} node */
function troubleRow(node) {
  const sick = node.cards.filter((card) => card.unhealthy);
  const indexes = sick.map((card) => card.index).join(", ");
  const note = listed(
    sick.length && `${sick.length > 1 ? "cards" : "card"} ${indexes} unhealthy`,
    node.closed,
  );
  return listRow(link("node", node.name), note, node.trouble);
}

/**
 * @param {View} view
 * @param {Machine[]} nodes
 */
function troubleList(view, nodes) {
  const troubled = nodes.filter(
    (node) =>
      node.trouble || node.closed === "not ready" || node.cards.some((card) => card.unhealthy),
  );
  const rows = foldedList(view, { id: "trouble", length: 5 }, troubled, troubleRow);
  return (
    troubled.length &&
    el("section.trouble", countedTitle("Nodes in trouble", troubled.length), rows)
  );
}

/**
 * @param {Cluster} cluster
 * @param {View} view
 * @param {Machine[]} nodes Those that match.
 */
export function sideLists(cluster, view, nodes) {
  const pods = [...cluster.pods.values()].filter((pod) => podMatches(cluster, view, pod));
  return [
    isFiltered(view) && foundPods(view, pods),
    queueTree(cluster, view),
    waitingList(cluster, view, pods),
    preemptedList(view, pods),
    troubleList(view, nodes),
  ];
}
