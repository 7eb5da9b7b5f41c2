// What src/view/snapshot.c writes, and what cluster.js makes of it. A zero is often left out.

/**
 * @typedef {object} Snapshot
 * @property {string} origin The API server, or the files.
 * @property {boolean} isStale
 * @property {string[]} warnings
 * @property {Record<string, true>} cardResources Those in which queues count cards.
 * @property {NodeFacts[]} nodes
 * @property {PodFacts[]} pods
 * @property {QueueFacts[]} queues
 * @property {GangFacts[]} gangs
 */

/**
 * @typedef {object} NodeFacts
 * @property {string} name
 * @property {CardFacts[]} cards
 * @property {{used: number, total: number}} cpu In cores.
 * @property {{used: number, total: number}} memory In bytes.
 * @property {string[]} taints
 * @property {string} [closed] Why no ordinary pod goes there.
 * @property {string} [trouble]
 */

/**
 * @typedef {object} CardFacts One that its node only counts has no more than an index.
 * @property {number} index
 * @property {string} [id]
 * @property {string} [model]
 * @property {number} [memory] In MiB.
 * @property {number} [compute] In percent.
 * @property {boolean} [unhealthy]
 * @property {boolean} [cordoned]
 */

/**
 * @typedef {object} PodFacts
 * @property {string} namespace
 * @property {string} name
 * @property {"bound" | "placed" | "waiting" | "leaving" | "preempted"} state
 * @property {string} [reason] Why it has no node.
 * @property {string} [node]
 * @property {Hold[]} [holds]
 * @property {Ask[]} [asks]
 * @property {number} [milliCpu]
 * @property {number} [bytes]
 * @property {number} [priority]
 * @property {number} [created] In Unix milliseconds.
 * @property {string} [scheduler]
 * @property {string} [queue]
 * @property {string} [gang] As NAMESPACE/NAME.
 * @property {string} [warning]
 */

/**
 * @typedef {object} Hold A pod's part of one card.
 * @property {number} card Its position among the node's.
 * @property {number} [memory]
 * @property {number} [compute]
 */

/**
 * @typedef {object} Ask What one container asks for.
 * @property {string} container
 * @property {number} count
 * @property {number} [memory] Of each card, in MiB or in the unit.
 * @property {string} [unit]
 * @property {number} [percent] Of each card's memory.
 * @property {number} [compute]
 */

/**
 * @typedef {object} QueueFacts
 * @property {string} name
 * @property {string} [parent] Only the root has none.
 * @property {number} weight
 * @property {Portion[]} portions
 * @property {string} [trouble] The end of a sentence about it.
 */

/**
 * @typedef {object} Portion What a queue has of one resource.
 * @property {string} resource
 * @property {number} used
 * @property {number} wanted
 * @property {number} [share]
 * @property {number} [cap]
 */

/**
 * @typedef {object} GangFacts
 * @property {string} namespace
 * @property {string} name
 * @property {string} queue
 * @property {number} minMember
 * @property {number} placed
 * @property {number} waiting
 * @property {string} [reason] From its group's status.
 */

/** @typedef {PodFacts & {key: string, words: string}} Pod The words are for searching. */
/** @typedef {{pod: Pod, hold: Hold, fraction: number}} Seat A pod on a card. */
/** @typedef {CardFacts & {seats: Seat[], booked: {memory: number, compute: number}}} Card */
/** @typedef {Omit<NodeFacts, "cards"> & {cards: Card[], pods: Pod[], words: string}} Machine */
/** @typedef {QueueFacts & {children: Queue[]}} Queue */
/** @typedef {GangFacts & {key: string, pods: Pod[]}} Gang */

/**
 * @typedef {object} Cluster Names are anyone's text, so they are keys of maps, never of objects.
 * @property {Snapshot} snapshot
 * @property {Map<string, Machine>} nodes
 * @property {Map<string, Pod>} pods
 * @property {Map<string, Queue>} queues
 * @property {Map<string, Gang>} gangs
 */

/** @typedef {"node" | "pod" | "gang" | "queue"} Kind */
/** @typedef {{kind: Kind, key: string, card?: number}} Choice What the address names. */

/**
 * @typedef {object} View All that the reader has chosen.
 * @property {boolean} isLive
 * @property {string[]} terms Of the search, in lower case.
 * @property {"namespace" | "queue"} tenancy What a tenant is.
 * @property {string} [tenant] The only one to show.
 * @property {Choice} [choice]
 * @property {Map<string, number>} lengths Of the lists that have been unfolded.
 */

/** @typedef {Node | string | false | 0 | undefined} Child What is false is left out. */

export {};
