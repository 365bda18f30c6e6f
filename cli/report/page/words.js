// Quantities as people read them, in the same form as the text report's.

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
	let unit = 0;
	for (; value >= step - 0.5 && unit + 1 < units.length; unit++)
		value /= step;
	return `${value.toFixed(!unit || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/** @param {Unit} unit @param {number} value */
export function quantity(unit, value) {
	switch (unit) {
	case "bytes":
		return scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
	case "ns":
	case "moment":
		return scaled(value, 1000, ["ns", "\u00b5s", "ms", "s"]);
	case "count":
		return value.toLocaleString("en-US");
	case "flag":
		return value ? "yes" : "no";
	case "real":
		return String(Number(value.toPrecision(6)));
	default:
		return String(value);
	}
}

/** @param {number} share */
export function percent(share) {
	return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(share > 0 && share < 0.0095 ? 1 : 0)}%`;
}

/** @param {string} text */
export function capitalised(text) {
	return text.charAt(0).toUpperCase() + text.slice(1);
}
