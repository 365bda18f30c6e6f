// Who sent how much to whom: senders down the side, and receivers along the top.
import {canvasPrepare, colour, element, note, tabs, whenStale, withTip} from "./dom.js";
import {capitalised, percent, quantity} from "./words.js";

const MATRIX_MARGIN = 44;

/** @param {HTMLCanvasElement} canvas @param {Matrix} matrix @param {MatrixLayer} layer */
function matrixDraw(canvas, matrix, layer) {
	const context = canvasPrepare(canvas, canvas.clientWidth), {side, group} = matrix;
	const size = (canvas.clientWidth - MATRIX_MARGIN) / side, gap = size > 8 ? 1 : 0;
	const highest = Math.max(1, ...layer.cells), shade = d3.interpolateLab(colour("bar"), colour("accent"));
	const [empty, ink, paper] = ["wash", "ink", "card"].map(colour);
	context.textAlign = "center";
	layer.cells.forEach((amount, index) => {
		const left = MATRIX_MARGIN + index % side * size, top = MATRIX_MARGIN + Math.floor(index / side) * size;
		context.fillStyle = amount ? shade(amount / highest) : empty;
		context.fillRect(left, top, size - gap, size - gap);
		context.fillStyle = amount / highest > 0.55 ? paper : ink;
		if (amount && size > 60)
			context.fillText(quantity(layer.unit, amount), left + size / 2, top + size / 2);
	});
	context.fillStyle = colour("faint");
	for (let cell = 0; cell < side; cell += Math.ceil(32 / size)) {
		context.fillText(String(cell * group), MATRIX_MARGIN + (cell + 0.5) * size, MATRIX_MARGIN - 10);
		context.fillText(String(cell * group), MATRIX_MARGIN - 14, MATRIX_MARGIN + (cell + 0.5) * size);
	}
	context.fillText("receiver", (MATRIX_MARGIN + canvas.clientWidth) / 2, 8);
	context.rotate(-Math.PI / 2);
	context.fillText("sender", -(MATRIX_MARGIN + canvas.clientWidth) / 2, 7);
}

/** @param {Matrix} matrix @param {number} index of a cell */
function pairText({side, group, ranks}, index) {
	const [from, to] = [Math.floor(index / side), index % side].map(cell =>
		group > 1 ? `ranks ${cell * group}\u2013${Math.min(ranks, (cell + 1) * group) - 1}` : `rank ${cell}`);
	return `${capitalised(from)} to ${to}`;
}

/** @param {Matrix} matrix @param {MatrixLayer} layer */
function heaviestView(matrix, {cells, unit}) {
	const total = cells.reduce((sum, amount) => sum + amount);
	const top = [...cells.keys()].filter(index => cells[index]).sort((a, b) => cells[b] - cells[a]).slice(0, 10);
	return [element("h4", {}, "The heaviest pairs"), ...top.map(index =>
		note(`${pairText(matrix, index)}: ${quantity(unit, cells[index])} (${percent(cells[index] / total)})`))];
}

/** @param {Matrix} matrix */
export function matrixView(matrix) {
	const canvas = element("canvas", {role: "img", "aria-label": "Communication matrix"}), list = element("div", {});
	let layer = matrix.layers[0];
	whenStale(canvas, () => matrixDraw(canvas, matrix, layer));
	withTip(canvas, event => {
		const [column, row] = [event.offsetX, event.offsetY].map(at =>
			Math.floor((at - MATRIX_MARGIN) / (canvas.clientWidth - MATRIX_MARGIN) * matrix.side));
		const index = row * matrix.side + column;
		if (Math.min(row, column) < 0 || Math.max(row, column) >= matrix.side)
			return null;
		const amounts = matrix.layers.map(each => `${each.title}: ${quantity(each.unit, each.cells[index])}`);
		return [pairText(matrix, index), ...amounts].join("\n");
	});
	const chooser = tabs(matrix.layers.map(each => capitalised(each.title)), index => {
		layer = matrix.layers[index];
		list.replaceChildren(...heaviestView(matrix, layer));
		if (canvas.isConnected)
			matrixDraw(canvas, matrix, layer);
	});
	return element("div", {}, chooser, element("div", {class: "matrix"}, canvas, list));
}
