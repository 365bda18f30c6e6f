// Lays the page out: the findings, then the pictures, then every section's tables.
import {report} from "./data.js";
import {button, element, note} from "./dom.js";
import {flamesView} from "./flames.js";
import {heapView} from "./heap.js";
import {matrixView} from "./matrix.js";
import {stackView} from "./stacks.js";
import {tableSaysAnything, tableView} from "./tables.js";
import {timelineView} from "./timeline.js";
import {capitalised} from "./words.js";

const FIRST_FINDINGS = 6;
const canPlot = typeof d3 !== "undefined";
/** @type {Record<string, string>} */
const SECTION_TITLES = {path: "Critical path", waits: "Wait states", mpi: "MPI"};
/** @param {string} section */
const sectionTitle = section => SECTION_TITLES[section] || capitalised(section);

/**
 * Sets each "function (file:line)" apart.
 * @param {string} text
 */
function sentenceView(text) {
	const parts = text.split(/([^\s(]+ \([A-Za-z_][^\s()]*\))/);
	return element("span", {}, ...parts.map((part, index) => index % 2 ? element("code", {}, part) : part));
}

function findingsView() {
	const items = report.findings.map(({level, text, section, stack}) => element("li", {class: level},
		element("details", {},
			element("summary", {}, sentenceView(text), element("a", {href: `#${section}`}, sectionTitle(section))),
			stackView(stack))));
	const rest = items.slice(FIRST_FINDINGS + 1).length ? items.slice(FIRST_FINDINGS) : [];
	const more = button(`Show ${rest.length} more`, () => {
		rest.forEach(item => item.hidden = false);
		more.remove();
	});
	rest.forEach(item => item.hidden = true);
	return items.length ? [element("ol", {class: "findings"}, ...items), rest.length ? more : null]
		: [note("Nothing stands out.")];
}

/** @param {string} section */
function sectionTables(section) {
	const tables = report.tables.filter(table => table.section === section && table.title && tableSaysAnything(table));
	return tables.flatMap(({key, title, layout, table}, index) => [
		!index && title === sectionTitle(section) ? null : element("h3", {}, title),
		element("div", {id: `table-${key}`}, tableView(layout, table, key === "heap" && canPlot ? heapView() : null)),
	]);
}

/** @returns {[string, string, (Node | null)[]][]} each an id, a title and a body */
function pageSections() {
	const missed = report.warnings.map(warning => element("li", {}, warning));
	const noPlots = "This tracereport was built without the d3 library, so it draws no timeline, heap chart or matrix.";
	/** @type {[string, string, (Node | null)[]][]} */
	const tables = [...new Set(report.tables.map(table => table.section))].map(section =>
		[section, sectionTitle(section), sectionTables(section)]);
	return [
		["findings", "Findings", findingsView()],
		["missed", "What the trace missed", missed.length ? [element("ul", {}, ...missed)] : []],
		["timeline", "Timeline", [canPlot ? timelineView() : note(noPlots)]],
		["flames", "Flame graphs", report.flames.length ? [flamesView()] : []],
		["matrix", "Communication", canPlot && report.matrix ? [matrixView(report.matrix)] : []],
		...tables,
	];
}

const sections = pageSections().filter(([, , body]) => body.some(Boolean));
document.title = `${report.command} \u2013 tracereport`;
document.body.append(
	element("header", {}, element("h1", {}, report.command), element("p", {}, report.facts)),
	element("nav", {}, element("div", {}, ...sections.map(([id, title]) => element("a", {href: `#${id}`}, title)))),
	element("main", {}, ...sections.map(([id, title, body]) =>
		element("section", {id}, element("h2", {}, title), ...body))));
