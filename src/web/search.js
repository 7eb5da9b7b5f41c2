// Which nodes and pods the search and the chosen tenant leave.
/** @import {Cluster, Machine, Pod, View} from "./types.js" */

/** Any shorter term would be part of some card's id by chance. */
const ID_TERM_LENGTH_MIN = 10;

/** @param {string} text */
export function termsOf(text) {
  return text.toLowerCase().split(/\s+/).filter(Boolean);
}

/** @param {View} view */
export function isFiltered(view) {
  return view.terms.length > 0 || view.tenant !== undefined;
}

/**
 * @param {Machine} node
 * @param {string} term
 */
function nodeHas(node, term) {
  return (
    node.words.includes(term) ||
    (term.length >= ID_TERM_LENGTH_MIN &&
      node.cards.some((card) => card.id?.toLowerCase().includes(term)))
  );
}

/**
 * A term may be found in the pod or in its node, so that "ml a100" finds ml's pods on A100s.
 * @param {Cluster} cluster
 * @param {View} view
 * @param {Pod} pod
 */
export function podMatches(cluster, view, pod) {
  const node = cluster.nodes.get(pod.node ?? "");
  return (
    (view.tenant === undefined || (pod[view.tenancy] ?? "") === view.tenant) &&
    view.terms.every((term) => pod.words.includes(term) || (node && nodeHas(node, term)))
  );
}

/**
 * @param {Cluster} cluster
 * @param {View} view
 * @param {Machine} node
 */
export function nodeMatches(cluster, view, node) {
  return (
    (view.tenant === undefined && view.terms.every((term) => nodeHas(node, term))) ||
    node.pods.some((pod) => podMatches(cluster, view, pod))
  );
}
