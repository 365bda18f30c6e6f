// The time axis that the timeline and the heap chart share: zooming one zooms both.
import {report} from "./data.js";
import {button, canvasPrepare, colour, element, whenStale} from "./dom.js";

export const LABEL_WIDTH = 168;
const AXIS_HEIGHT = 22, SHORTEST_NS = 2000;

/** @type {{canvas: HTMLCanvasElement, zoom: d3.Zoom, draw: () => void}[]} */
const charts = [];
let shownTime = [report.from, report.to], isDrawPending = false;

/** @param {HTMLCanvasElement} canvas @param {number[]} [time] */
export function timeScale(canvas, time = shownTime) {
	return d3.scaleLinear().domain(time).range([LABEL_WIDTH, canvas.clientWidth]);
}

function chartsDraw() {
	isDrawPending = false;
	for (const {canvas, zoom, draw} of charts) {
		const whole = timeScale(canvas, [report.from, report.to]), corners = [[LABEL_WIDTH, 0], [whole(report.to), 1]];
		const k = (report.to - report.from) / (shownTime[1] - shownTime[0]);
		zoom.extent(corners).translateExtent(corners);
		const transform = d3.zoomIdentity.translate(LABEL_WIDTH - k * whole(shownTime[0]), 0).scale(k);
		d3.select(canvas).property("__zoom", transform);
		draw();
	}
}

/** @param {number} from @param {number} to */
export function timeShow(from, to) {
	const length = Math.min(Math.max(to - from, SHORTEST_NS), report.to - report.from);
	const start = Math.min(Math.max((from + to - length) / 2, report.from), report.to - length);
	shownTime = [start, start + length];
	if (!isDrawPending)
		requestAnimationFrame(chartsDraw);
	isDrawPending = true;
}

/** @param {number} factor */
function timeZoom(factor) {
	const middle = (shownTime[0] + shownTime[1]) / 2, half = (shownTime[1] - shownTime[0]) / 2 / factor;
	timeShow(middle - half, middle + half);
}

/**
 * With as many digits as tell it from a time `step` away.
 * @param {number} ns @param {number} step
 */
export function momentText(ns, step) {
	const [size, name] = shownTime[1] >= 1e9 ? [1e9, "s"] : shownTime[1] >= 1e6 ? [1e6, "ms"] : [1e3, "\u00b5s"];
	return `${(ns / size).toFixed(Math.min(Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)), 9))} ${name}`;
}

/** @param {HTMLCanvasElement} canvas */
function axisDraw(canvas) {
	const context = canvasPrepare(canvas, AXIS_HEIGHT), x = timeScale(canvas);
	const ticks = x.ticks((canvas.clientWidth - LABEL_WIDTH) / 110);
	context.fillStyle = colour("faint");
	for (const tick of ticks) {
		const text = momentText(tick, ticks[1] - ticks[0] || 1);
		context.fillRect(Math.round(x(tick)), 4, 1, AXIS_HEIGHT - 6);
		if (x(tick) + 4 + context.measureText(text).width < canvas.clientWidth)
			context.fillText(text, x(tick) + 4, AXIS_HEIGHT / 2);
	}
	canvas.setAttribute("aria-label", `From ${Math.round(shownTime[0])} to ${Math.round(shownTime[1])} ns`);
}

/**
 * Puts an axis and the zoom controls above a canvas.
 * @param {HTMLCanvasElement} canvas @param {string} frame its box's class @param {Node} key @param {() => void} draw
 */
export function timeChart(canvas, frame, key, draw) {
	const axis = element("canvas", {role: "img"});
	// A plain turn of the wheel scrolls the page. A pinch comes as the wheel with Ctrl.
	const zoom = d3.zoom().scaleExtent([1, Math.max(1, (report.to - report.from) / SHORTEST_NS)]).duration(0)
		.filter(() => d3.event.type === "wheel" ? d3.event.ctrlKey || d3.event.metaKey : !d3.event.button)
		.on("zoom", () => {
			const [from, to] = d3.event.transform.rescaleX(timeScale(canvas, [report.from, report.to])).domain();
			timeShow(from, to);
		});
	d3.select(canvas).call(zoom);
	charts.push({canvas, zoom, draw: () => [axisDraw(axis), draw()]});
	whenStale(canvas, chartsDraw);
	const controls = element("div", {class: "controls"}, key,
		button("+", () => timeZoom(2), {class: "push", "aria-label": "Zoom in"}),
		button("\u2212", () => timeZoom(0.5), {"aria-label": "Zoom out"}),
		button("Whole run", () => timeShow(report.from, report.to)));
	return element("div", {class: "chart"}, controls, element("div", {class: "axis"}, axis),
		element("div", {class: frame}, canvas));
}
