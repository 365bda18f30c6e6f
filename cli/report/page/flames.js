// Flame graphs, with callers above what they call. A click zooms, and a search marks functions and files.
import {report} from "./data.js";
import {button, element, note, tabs, withTip} from "./dom.js";
import {percent, quantity} from "./words.js";

const FLAME_ROW = 20, NARROWEST_SHARE = 0.0015, LABELLED_SHARE = 0.025;

/** @param {Flame} flame */
function flameTree(flame) {
	/** @type {FlameNode[]} */
	const nodes = [{frame: -1, amount: flame.total, parent: null, children: []}];
	for (let at = 0; at < flame.nodes.length; at += 3) {
		const [parent, frame, amount] = flame.nodes.slice(at, at + 3);
		nodes.push({frame, amount, parent: nodes[parent], children: []});
		nodes[parent].children.push(nodes[nodes.length - 1]);
	}
	nodes.forEach(node => node.children.sort((a, b) => b.amount - a.amount));
	return nodes;
}

/** @param {FlameNode} node */
const nodeWords = node => report.frames[node.frame] || ["all", ""];

/**
 * Functions of one file have about one colour.
 * @param {FlameNode} node @param {Unit} unit
 */
function nodeHue(node, unit) {
	const hash = (/** @type {string} */ text) => [...text].reduce((sum, c) => (sum * 31 + c.charCodeAt(0)) % 9973, 7);
	const [name, where] = nodeWords(node);
	return (unit === "ns" ? 0 : 190) + hash(where.replace(/:\d+$/, "")) % 26 + hash(name) % 24;
}

/**
 * What the matching nodes hold, with a match below another counted once.
 * @param {FlameNode[]} nodes @param {(node: FlameNode) => boolean} matches
 */
function matchedAmount(nodes, matches) {
	const covered = new Set();
	let sum = 0;
	for (const node of nodes) {
		if (!covered.has(node.parent) && matches(node))
			sum += node.amount;
		if (covered.has(node.parent) || matches(node))
			covered.add(node);
	}
	return sum;
}

export function flamesView() {
	const area = element("div", {}), graph = element("div", {class: "flame"}, area), verdict = note("");
	const search = element("input", {type: "search", placeholder: "Search functions and files", class: "push"});
	let flame = report.flames[0], nodes = flameTree(flame), focus = nodes[0];
	/** @type {Map<EventTarget | null, FlameNode>} */
	const drawn = new Map();

	function draw() {
		const wanted = search.value.trim().toLowerCase();
		const matches = (/** @type {FlameNode} */ node) =>
			node.frame >= 0 && nodeWords(node).join(" ").toLowerCase().includes(wanted);
		const boxes = document.createDocumentFragment(), above = [];
		let rows = 0;
		/** @param {FlameNode} node @param {number} row @param {number} left @param {number} share */
		function add(node, row, left, share, look = "") {
			const style = `top: ${row * FLAME_ROW}px; left: ${100 * left}%; width: ${100 * share}%;` +
				`--hue: ${nodeHue(node, flame.unit)}`;
			const attributes = {class: `node ${look} ${wanted && matches(node) ? "match" : ""}`, style};
			const label = share < LABELLED_SHARE ? "" : nodeWords(node)[0];
			drawn.set(boxes.appendChild(element("div", attributes, label)), node);
			rows = Math.max(rows, row + 1);
		}
		drawn.clear();
		for (let node = focus.parent; node; node = node.parent)
			above.unshift(node);
		above.forEach((node, row) => add(node, row, 0, 1, "above"));
		const queue = [{node: focus, row: above.length, left: 0}];
		for (const {node, row, left} of queue) {
			let next = left;
			add(node, row, left, node.amount / focus.amount);
			for (const child of node.children.filter(each => each.amount / focus.amount >= NARROWEST_SHARE)) {
				queue.push({node: child, row: row + 1, left: next});
				next += child.amount / focus.amount;
			}
		}
		area.replaceChildren(boxes);
		area.style.height = `${rows * FLAME_ROW}px`;
		graph.scrollTop = (above.length - 3) * FLAME_ROW;
		graph.classList.toggle("searching", Boolean(wanted));
		const amount = wanted ? matchedAmount(nodes, matches) : focus.amount;
		verdict.textContent = `${wanted ? "Matches" : focusName()}: ${amountText(amount)}.` +
			" Click a function to zoom in, and one above it to zoom out.";
	}
	const focusName = () => focus.parent ? nodeWords(focus)[0] : "In all";
	const amountText = (/** @type {number} */ amount) =>
		`${quantity(flame.unit, amount)} (${percent(amount / flame.total)})`;
	/** @param {FlameNode} node */
	function zoomTo(node) {
		focus = node;
		draw();
	}

	area.addEventListener("click", event => zoomTo(drawn.get(event.target) || focus));
	search.addEventListener("input", draw);
	withTip(area, event => {
		const node = drawn.get(event.target);
		return node ? [...nodeWords(node), amountText(node.amount)].filter(Boolean).join("\n") : null;
	});
	const chooser = tabs(report.flames.map(each => each.title), index => {
		flame = report.flames[index];
		nodes = flameTree(flame);
		zoomTo(nodes[0]);
	});
	const controls = element("div", {class: "controls"}, button("Reset zoom", () => zoomTo(nodes[0])), search);
	return element("div", {}, chooser, graph, verdict, controls);
}
