// Numbers in words.

const MIB = 2 ** 20;
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const largeNumberFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const numberFormat = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const smallNumberFormat = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });

/** @param {number} amount */
export function figure(amount) {
  if (Math.abs(amount) >= 100) return largeNumberFormat.format(amount);
  return (Math.abs(amount) < 1 ? smallNumberFormat : numberFormat).format(amount);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * Neither 0% nor 100% unless it is so.
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const rounded = whole ? Math.round((100 * part) / whole) : 0;
  return `${part > 0 && part < whole ? Math.min(99, Math.max(1, rounded)) : rounded}%`;
}

/** @param {number} bytes */
export function size(bytes) {
  let power = 0;
  while (bytes >= 1024 ** (power + 1) && power < BYTE_UNITS.length - 1) power++;
  return bytes ? `${figure(bytes / 1024 ** power)} ${BYTE_UNITS[power]}` : "0";
}

/** @param {number} mebibytes */
export function cardSize(mebibytes) {
  return size(mebibytes * MIB);
}

/**
 * @param {string} resource
 * @param {number} amount
 */
export function amountOf(resource, amount) {
  return /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource) ? size(amount) : figure(amount);
}

/** @param {(string | false | 0 | undefined)[]} phrases Those that are false are left out. */
export function listed(...phrases) {
  return phrases.filter(Boolean).join(" · ");
}
