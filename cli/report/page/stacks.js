// Stacks and their frames.
import {report} from "./data.js";
import {element} from "./dom.js";

/** @param {number} frame @param {boolean} inFull with the file's directory */
function frameView(frame, inFull) {
	const [name, where] = report.frames[frame];
	const file = where.slice(where.lastIndexOf("/") + 1);
	const shown = inFull ? where : name.startsWith(`${file}+`) ? "" : file;
	return element("span", {class: "frame", title: where}, name, " ", element("small", {}, shown));
}

/** @param {number} stack @param {number} first @param {number} end */
export function stackLine(stack, first, end) {
	const frames = report.stacks[stack].slice(first, end);
	return element("span", {}, frames.length ? null : "\u2013", ...frames.flatMap((frame, index) =>
		[index ? element("span", {class: "joint"}, " \u2190 ") : null, frameView(frame, false)]));
}

/** @param {number} stack */
export function stackView(stack) {
	const frames = report.stacks[stack].map(frame => element("li", {}, frameView(frame, true)));
	return element("ol", {class: "stack"}, frames.length ? null : "No stack is known.", ...frames);
}

/** @param {number} stack */
export function placeText(stack) {
	const [name, where] = report.frames[report.stacks[stack][0]] || ["an unknown place", ""];
	return where ? `${name} (${where.slice(where.lastIndexOf("/") + 1)})` : name;
}
