// Queues: what each uses, against its share.
/** @import {Cluster, Portion, Queue, View} from "./types.js" */
import { link } from "./address.js";
import { branchOf, sum } from "./cluster.js";
import { el, extent, foldedList } from "./dom.js";
import { amountOf, listed } from "./words.js";

/** Beyond this, a name would have no room. */
const INDENTS_MAX = 6;

/**
 * What the tree shows of a queue: its cards of all kinds, or its CPUs if it wants none.
 * @param {Cluster} cluster
 * @param {Queue} queue
 * @returns {Portion | undefined}
 */
function mainPortion(cluster, queue) {
  const { cardResources } = cluster.snapshot;
  const cards = queue.portions.filter((each) => Object.hasOwn(cardResources, each.resource));
  if (!cards.length) return queue.portions.find((each) => each.resource === "cpu");
  /** @param {"share" | "cap"} limit */
  const total = (limit) =>
    cards.every((each) => limit in each) ? sum(cards, (each) => each[limit] ?? 0) : undefined;
  return {
    resource: "cards",
    used: sum(cards, (each) => each.used),
    wanted: sum(cards, (each) => each.wanted),
    share: total("share"),
    cap: total("cap"),
  };
}

/**
 * Solid up to its share, which has a mark, and striped for what it borrows.
 * @param {Portion} portion
 */
export function shareBar({ used, wanted, share }) {
  const whole = Math.max(used, share ?? wanted);
  const own = el("i");
  const borrowed = el("i.borrowed");
  const mark = el("b");
  own.style.width = extent(Math.min(used, share ?? used), whole);
  borrowed.style.width = extent(Math.max(0, used - (share ?? used)), whole);
  mark.style.left = extent(share ?? 0, whole);
  return el("span.meter", own, borrowed, share !== undefined && mark);
}

/**
 * As "3 of 4".
 * @param {Portion} portion
 */
export function shareWords({ resource, used, share }) {
  const words = amountOf(resource, used);
  return share === undefined ? words : `${words} of ${amountOf(resource, share)}`;
}

/** @param {Portion} portion */
export function demandWords({ resource, used, wanted, share, cap }) {
  return listed(
    share !== undefined && used > share && `borrows ${amountOf(resource, used - share)}`,
    wanted > used && `asks for ${amountOf(resource, wanted - used)} more`,
    cap !== undefined && `at most ${amountOf(resource, cap)}`,
  );
}

/**
 * @param {Cluster} cluster
 * @param {{queue: Queue, depth: number}} place
 */
function queueRow(cluster, { queue, depth }) {
  const portion = mainPortion(cluster, queue);
  const unit = portion?.resource === "cpu" ? "CPUs" : "cards";
  const name = link("queue", queue.name);
  name.style.setProperty("--depth", String(Math.min(depth, INDENTS_MAX)));
  const row = el(
    "li.queue",
    name,
    portion ? shareBar(portion) : el("span.meter"),
    el("span.note", portion ? `${shareWords(portion)} ${unit}` : "idle"),
    queue.trouble && el("p.reason", `It ${queue.trouble}`),
  );
  row.title = portion ? demandWords(portion) : "";
  return row;
}

/**
 * @param {Cluster} cluster
 * @param {View} view
 */
export function queueTree(cluster, view) {
  const root = [...cluster.queues.values()].find((queue) => queue.parent === undefined);
  const places = root?.children.flatMap((child) => branchOf(child)) ?? [];
  const tree = foldedList(view, { id: "queues", length: 10 }, places, (place) =>
    queueRow(cluster, place),
  );
  tree.classList.add("tree");
  const title = el("h2", "Queues", el("span.note", "use of share"));
  return places.length > 0 && el("section.queues", title, tree);
}
