// Any table, from its layout alone: sortable, with rows that open to their stacks and nested tables.
import {report} from "./data.js";
import {button, element, note, tabs} from "./dom.js";
import {stackLine, stackView} from "./stacks.js";
import {capitalised, quantity} from "./words.js";

const FIRST_ROWS = 10;

/** @param {Column} column */
const isNumber = column => !["text", "stack", "table"].includes(column.unit);

/** @param {Column} column @param {Cell} cell */
function cellView(column, cell) {
	if (column.unit === "stack")
		return stackLine(Number(cell), column.callers ? 1 : 0, column.callers ? report.shownFrames : 1);
	return cell === null ? "\u2013" : column.unit === "text" ? String(cell) : quantity(column.unit, Number(cell));
}

/**
 * The indices of the columns that say something in these rows.
 * @param {Layout} layout @param {Cell[][]} rows
 */
function plainColumns(layout, rows) {
	return [...layout.columns.keys()].filter(index => {
		const {heading, unit, optional} = layout.columns[index];
		return heading !== null && unit !== "table" &&
			(!optional || rows.some(row => unit === "id" ? row[index] !== null : row[index]));
	});
}

/** @param {Layout} layout @param {Cell[]} row */
function nestedTables(layout, row) {
	return layout.columns.flatMap(({heading, nested, plural}, index) => {
		const table = /** @type {Table} */ (row[index]);
		return nested && heading !== null && table.rows.length > Number(plural) ? [{heading, nested, table}] : [];
	});
}

/**
 * What a row opens to, made when it is asked for.
 * @param {Layout} layout @param {Cell[]} row
 */
function rowDetails(layout, row) {
	const nested = nestedTables(layout, row);
	const stacks = layout.columns.flatMap((column, index) => {
		const isShown = column.unit === "stack" && row[index] && !(column.place && nested.length);
		const words = column.heading || column.key.replace(/_/g, " ");
		const heading = column.place || column.callers ? "One such stack" : capitalised(words);
		return isShown ? [() => [element("h4", {}, heading), stackView(Number(row[index]))]] : [];
	});
	const tables = nested.map(part => () =>
		[part.heading ? element("h4", {}, capitalised(part.heading)) : null, tableView(part.nested, part.table)]);
	return [...tables, ...stacks];
}

/** @param {Layout} layout @param {Cell[]} row @param {number[]} shown @param {number[]} highest */
function rowView(layout, row, shown, highest) {
	const line = element("tr", {}, element("td", {class: "twist"}), ...shown.map(index => {
		const column = layout.columns[index], share = 100 * Number(row[index]) / highest[index];
		const look = column.bar && isNumber(column) ? {class: "number bar", style: `--share: ${share}%`} : null;
		const content = element("div", {}, cellView(column, row[index]));
		return element("td", look || {class: isNumber(column) ? "number" : "text"}, content);
	}), element("td", {}));
	const details = rowDetails(layout, row);
	if (!details.length)
		return line;
	line.tabIndex = 0;
	line.setAttribute("aria-expanded", "false");
	line.addEventListener("keydown", event => event.key === "Enter" && line.click());
	line.addEventListener("click", () => {
		const opens = line.getAttribute("aria-expanded") === "false";
		line.setAttribute("aria-expanded", String(opens));
		if (opens) {
			const cell = element("td", {colspan: String(shown.length + 2)}, ...details.flatMap(make => make()));
			line.after(element("tr", {class: "details"}, cell));
		} else if (line.nextElementSibling) {
			line.nextElementSibling.remove();
		}
	});
	return line;
}

/** @param {Column} column @param {Cell} a @param {Cell} b */
function cellOrder(column, a, b) {
	const text = (/** @type {Cell} */ cell) => element("span", {}, cellView(column, cell)).textContent || "";
	return isNumber(column) ? Number(a) - Number(b) : text(a).localeCompare(text(b), "en", {numeric: true});
}

/** @param {Layout} layout @param {Table} table */
function gridView(layout, table) {
	const rows = [...table.rows], shown = plainColumns(layout, rows), body = element("tbody", {});
	const highest = layout.columns.map((_, index) => Math.max(1, ...rows.map(row => Number(row[index]) || 0)));
	let limit = rows.length > 2 * FIRST_ROWS ? FIRST_ROWS : rows.length;
	const more = element("div", {class: "controls"}, button(`Show all ${rows.length} rows`, () => {
		limit = rows.length;
		fill();
	}));
	const rest = note(`${quantity("count", table.more)} more are left out; tracereport --top all lists every row.`);
	function fill() {
		body.replaceChildren(...rows.slice(0, limit).map(row => rowView(layout, row, shown, highest)));
		more.hidden = limit >= rows.length;
		rest.hidden = !more.hidden || !table.more;
	}
	/** @type {HTMLElement[]} */
	const headings = shown.map((index, position) => {
		const column = layout.columns[index];
		return element("th", {class: isNumber(column) ? "number" : "text"}, button(column.heading || "", () => {
			const was = headings[position].getAttribute("aria-sort");
			const rises = was ? was === "descending" : !isNumber(column);
			headings.forEach(heading => heading.removeAttribute("aria-sort"));
			headings[position].setAttribute("aria-sort", rises ? "ascending" : "descending");
			rows.sort((a, b) => cellOrder(column, a[index], b[index]) * (rises ? 1 : -1));
			fill();
		}));
	});
	fill();
	const head = element("thead", {},
		element("tr", {}, element("th", {class: "twist"}), ...headings, element("th", {})));
	return element("div", {}, element("div", {class: "grid"}, element("table", {}, head, body)), more, rest);
}

/** @param {Layout} layout @param {Cell[]} row @param {Node | null} picture */
function recordView(layout, row, picture) {
	const tiles = plainColumns(layout, [row]).map(index => element("div", {},
		element("dt", {}, capitalised(layout.columns[index].heading || "")),
		element("dd", {}, cellView(layout.columns[index], row[index]))));
	const nested = nestedTables(layout, row), panel = element("div", {role: "tabpanel"});
	const chooser = nested.length ? tabs(nested.map(part => capitalised(part.heading.split(":")[0])), index => {
		const {heading, nested: inner, table} = nested[index], meaning = heading.split(": ")[1];
		panel.replaceChildren(meaning ? note(`${capitalised(meaning)}.`) : "", tableView(inner, table));
	}) : null;
	return element("div", {}, element("dl", {class: "tiles"}, ...tiles), picture, chooser, panel);
}

/**
 * @param {Layout} layout @param {Table} table @param {Node | null} [picture] to go below a record's figures
 * @returns {HTMLElement}
 */
export function tableView(layout, table, picture = null) {
	return layout.record ? recordView(layout, table.rows[0], picture) : gridView(layout, table);
}

/** @param {TitledTable} titled */
export function tableSaysAnything({layout, table}) {
	if (!layout.record)
		return table.rows.length > 0;
	return layout.columns.some((column, index) => isNumber(column) && table.rows[0][index]);
}
