// The map under the pointer and the keyboard. It is one stop of the Tab key, however large.
/** @import {Cluster, View} from "./types.js" */
import { addressOf } from "./address.js";
import { cardFacts } from "./details.js";
import { byId, el, targetOf, update } from "./dom.js";
import { usageWords } from "./map.js";

const TIP_GAP_PX = 6;

/**
 * The node to which the Tab key comes back.
 * @type {string | undefined}
 */
let lastVisitedNode;

function mapTiles() {
  return [.../** @type {NodeListOf<HTMLElement>} */ (byId("map").querySelectorAll(".node"))];
}

/** Call after each update of the map. */
export function placeTabStop() {
  const tiles = mapTiles();
  const stop = tiles.find((tile) => tile.dataset.node === lastVisitedNode) ?? tiles[0];
  for (const tile of tiles.filter((each) => each.tabIndex === 0)) tile.tabIndex = -1;
  if (stop) stop.tabIndex = 0;
}

/**
 * The tile of the next row that is nearest to this one's column.
 * @param {HTMLElement} tile
 * @param {HTMLElement[]} beyond The tiles in that direction, nearest first.
 */
function tileInNextRow(tile, beyond) {
  const rowTop = beyond.find((each) => each.offsetTop !== tile.offsetTop)?.offsetTop;
  /** @param {HTMLElement} each */
  const distance = (each) => Math.abs(each.offsetLeft - tile.offsetLeft);
  return beyond
    .filter((each) => each.offsetTop === rowTop)
    .sort((a, b) => distance(a) - distance(b))[0];
}

/** @type {Record<string, (tiles: HTMLElement[], at: number) => HTMLElement | undefined>} */
const MOVES = {
  ArrowLeft: (tiles, at) => tiles[at - 1],
  ArrowRight: (tiles, at) => tiles[at + 1],
  ArrowUp: (tiles, at) => tileInNextRow(tiles[at], tiles.slice(0, at).reverse()),
  ArrowDown: (tiles, at) => tileInNextRow(tiles[at], tiles.slice(at)),
  Home: (tiles) => tiles[0],
  End: (tiles) => tiles.at(-1),
};

/** @param {KeyboardEvent} event */
function moveInMap(event) {
  const move = MOVES[event.key];
  const tile = targetOf(event, ".node");
  if (!move || !tile || event.altKey || event.metaKey) return;
  event.preventDefault();
  const tiles = mapTiles();
  move(tiles, tiles.indexOf(tile))?.focus();
}

/**
 * The position of the card that an event is on, if it is on one.
 * @param {Event} event
 */
function cardUnder(event) {
  const cell = targetOf(event, ".card");
  return cell?.parentElement ? [...cell.parentElement.children].indexOf(cell) : undefined;
}

/** @param {MouseEvent} event */
function openCard(event) {
  const key = targetOf(event, ".node")?.dataset.node;
  if (key === undefined || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  location.hash = addressOf({ kind: "node", key, card: cardUnder(event) });
}

/**
 * Below the tile, or above it where the window ends.
 * @param {HTMLElement} tile
 */
function showTipAt(tile) {
  const tip = byId("tip");
  tip.hidden = false;
  const { left, top, bottom } = tile.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const fitsBelow = bottom + TIP_GAP_PX + tip.offsetHeight <= clientHeight;
  const tipTop = fitsBelow ? bottom + TIP_GAP_PX : top - TIP_GAP_PX - tip.offsetHeight;
  tip.style.left = `${scrollX + Math.max(0, Math.min(left, clientWidth - tip.offsetWidth))}px`;
  tip.style.top = `${scrollY + Math.max(0, tipTop)}px`;
}

export function hideTip() {
  byId("tip").hidden = true;
}

/**
 * @param {Event} event
 * @param {Cluster} cluster
 * @param {View} view
 */
function showTip(event, cluster, view) {
  const tile = targetOf(event, ".node");
  const node = cluster.nodes.get(tile?.dataset.node ?? "");
  if (!tile || !node) return hideTip();
  const position = cardUnder(event);
  const facts =
    position === undefined
      ? el("p.note", usageWords([node]))
      : cardFacts(view, node.cards[position]);
  update(byId("tip"), el("h3", el("bdi", node.name), el("span.note", node.closed)), facts);
  showTipAt(tile);
}

/**
 * @param {() => Cluster} currentCluster
 * @param {View} view
 */
export function controlMap(currentCluster, view) {
  const map = byId("map");
  map.addEventListener("keydown", moveInMap);
  map.addEventListener("click", openCard);
  map.addEventListener("mouseover", (event) => showTip(event, currentCluster(), view));
  map.addEventListener("mouseleave", hideTip);
  map.addEventListener("focusout", hideTip);
  addEventListener("resize", hideTip);
  map.addEventListener("focusin", (event) => {
    lastVisitedNode = targetOf(event, ".node")?.dataset.node;
    placeTabStop();
    if (targetOf(event, ":focus-visible")) showTip(event, currentCluster(), view);
  });
}
