// The page is a function of the cluster and the view. Each event changes one, and draws again.
/** @import {Cluster, Snapshot, View} from "./types.js" */
import { currentChoice, OVERVIEW } from "./address.js";
import { clusterOf } from "./cluster.js";
import { details } from "./details.js";
import { byId, el, selectorOf, targetOf, update } from "./dom.js";
import { follow } from "./feed.js";
import { sideLists, summary } from "./lists.js";
import { cardMap } from "./map.js";
import { controlMap, hideTip, placeTabStop } from "./map_controls.js";
import { isFiltered, nodeMatches, termsOf } from "./search.js";
import { dealColours, legend, tenantsOf } from "./tenants.js";
import { counted } from "./words.js";

const WARNINGS_MAX = 3;

const savedSnapshot = document.getElementById("snapshot")?.textContent;
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const tenancyBox = /** @type {HTMLSelectElement} */ (byId("tenancy"));

/** @type {View} */
const view = {
  isLive: !savedSnapshot,
  terms: [],
  tenancy: "namespace",
  choice: currentChoice(),
  lengths: new Map(),
};

/**
 * Undefined until the first snapshot.
 * @type {Cluster}
 */
let cluster;

/**
 * Finds the control from which the details were opened.
 * @type {string | undefined}
 */
let openerSelector;

function draw() {
  if (!cluster) return;
  const tenants = tenantsOf(cluster, view);
  dealColours(view, tenants);
  const matching = [...cluster.nodes.values()].filter((node) => nodeMatches(cluster, view, node));
  const nodes = matching.filter((node) => node.cards.length || view.terms.length);
  const nothing = el("p.empty", isFiltered(view) ? "No node matches." : "No node has cards.");

  update(byId("summary"), ...summary(cluster));
  update(byId("legend"), ...legend(view, tenants));
  update(byId("shown"), isFiltered(view) && `${counted(nodes.length, "node")} found`);
  update(byId("map"), ...(nodes.length ? cardMap(cluster, view, nodes) : [nothing]));
  update(byId("lists"), ...sideLists(cluster, view, matching));
  update(byId("details"), ...(view.choice ? details(cluster, view, view.choice) : []));
  byId("lists").hidden = Boolean(view.choice);
  byId("details").hidden = !view.choice;
  placeTabStop();
}

/** @param {boolean} isAnswered */
function statusWords(isAnswered) {
  if (!view.isLive) return "Simulation";
  if (!isAnswered) return "Not connected";
  return cluster.snapshot.isStale ? "Out of date" : "Live";
}

/** @param {boolean} isAnswered */
function drawStatus(isAnswered) {
  const lost = "allot dashboard does not answer. The page will go on when it does.";
  const warnings = isAnswered ? (cluster?.snapshot.warnings ?? []) : [lost];
  const more = warnings.length - WARNINGS_MAX;
  const status = statusWords(isAnswered);
  byId("status").classList.toggle("live", status === "Live");
  update(byId("status"), status);
  update(
    byId("warnings"),
    ...warnings.slice(0, WARNINGS_MAX).map((text) => el("p.notice", text)),
    more > 0 && el("p.notice", `And ${more} more.`),
  );
}

/** @param {Snapshot} snapshot */
function takeSnapshot(snapshot) {
  cluster = clusterOf(snapshot);
  document.title = `allot · ${snapshot.origin}`;
  update(byId("origin"), snapshot.origin);
  draw();
}

/** The focus goes into the details, and afterwards back to where it was. */
function followAddress() {
  const panel = byId("details");
  const wasInPanel = panel.contains(document.activeElement);
  const area = document.activeElement?.closest("#map, #lists");
  if (area) openerSelector = `#${area.id} ${selectorOf(document.activeElement)}`;
  view.choice = currentChoice();
  hideTip();
  draw();
  if (view.choice) {
    panel.focus({ preventScroll: true });
    (panel.querySelector(".chosen") ?? panel.firstElementChild)?.scrollIntoView({
      block: "nearest",
    });
  } else if (openerSelector && (wasInPanel || document.activeElement === document.body)) {
    /** @type {HTMLElement | null} */ (document.querySelector(openerSelector))?.focus();
  }
}

/** Results must not be behind the details. */
function followSearch() {
  view.terms = termsOf(searchBox.value);
  if (view.choice) location.hash = OVERVIEW;
  else draw();
}

function followTenancy() {
  view.tenancy = tenancyBox.value === "queue" ? "queue" : "namespace";
  view.tenant = undefined;
  draw();
}

/** @param {MouseEvent} event */
function pressButton(event) {
  const { tenant, fold, length } = targetOf(event, "button")?.dataset ?? {};
  if (tenant !== undefined) view.tenant = view.tenant === tenant ? undefined : tenant;
  else if (fold !== undefined) view.lengths.set(fold, Number(length));
  else return;
  draw();
}

/** Undoes one thing: the details, else the search and the tenant. */
function stepBack() {
  if (view.choice) {
    location.hash = OVERVIEW;
    return;
  }
  searchBox.value = "";
  view.tenant = undefined;
  hideTip();
  followSearch();
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const isSearching = event.target === searchBox;
  if (event.key === "Escape") stepBack();
  else if (event.key === "/" && !isSearching && !event.ctrlKey && !event.metaKey)
    searchBox.select();
  else if (event.key === "Enter" && isSearching) firstResult()?.focus();
  else return;
  event.preventDefault();
}

/** @returns {HTMLElement | null} */
function firstResult() {
  return document.querySelector("#lists .found a") ?? document.querySelector("#map .node");
}

addEventListener("hashchange", followAddress);
addEventListener("click", pressButton);
addEventListener("keydown", pressKey);
searchBox.addEventListener("input", followSearch);
tenancyBox.addEventListener("change", followTenancy);
controlMap(() => cluster, view);

if (savedSnapshot) {
  takeSnapshot(JSON.parse(savedSnapshot));
  drawStatus(true);
} else {
  follow(takeSnapshot, drawStatus);
}
