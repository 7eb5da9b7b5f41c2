// Following `allot dashboard`.
/** @import {Snapshot} from "./types.js" */

const POLL_MS = 1000;
const PATIENCE_MS = 20_000;
/** The page rests this many times as long as an update took, so that a large one stays usable. */
const REST_FACTOR = 5;
const NOT_MODIFIED = 304;

/**
 * @param {string} version That the page has, or empty.
 * @returns {Promise<{version: string, snapshot?: Snapshot} | undefined>} Undefined on a failure.
 */
async function askForNews(version) {
  try {
    const response = await fetch("snapshot.json", {
      headers: { "If-None-Match": version },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (response.status === NOT_MODIFIED) return { version };
    if (!response.ok) return undefined;
    return { version: response.headers.get("ETag") ?? "", snapshot: await response.json() };
  } catch {
    return undefined;
  }
}

/**
 * Never ends. It asks for nothing while the page is hidden.
 * @param {(snapshot: Snapshot) => void} onSnapshot
 * @param {(isAnswered: boolean) => void} onAsked
 */
export async function follow(onSnapshot, onAsked) {
  for (let version = ""; ; ) {
    const began = performance.now();
    if (!document.hidden || !version) {
      const news = await askForNews(version);
      version = news?.version ?? version;
      if (news?.snapshot) onSnapshot(news.snapshot);
      onAsked(news !== undefined);
    }
    const took = version ? performance.now() - began : 0;
    const rest = Math.min(PATIENCE_MS, Math.max(POLL_MS, REST_FACTOR * took));
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}
