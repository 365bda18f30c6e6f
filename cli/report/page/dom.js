// Building blocks of the page. A string always becomes a text node, so no traced name can be markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, string>} attributes @param {...(Node | string | null)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes, ...children) {
	const made = document.createElement(tag);
	for (const [name, value] of Object.entries(attributes))
		made.setAttribute(name, value);
	for (const child of children)
		made.append(child || "");
	return made;
}

/** @param {string} label @param {() => void} action @param {Record<string, string>} [attributes] */
export function button(label, action, attributes = {}) {
	const made = element("button", {type: "button", ...attributes}, label);
	made.addEventListener("click", action);
	return made;
}

/** @param {string} text */
export function note(text) {
	return element("p", {class: "note"}, text);
}

/**
 * A row of buttons, of which the first is chosen at once.
 * @param {string[]} labels @param {(index: number) => void} choose
 */
export function tabs(labels, choose) {
	/** @type {HTMLButtonElement[]} */
	const buttons = labels.map((label, index) => button(label, () => {
		buttons.forEach((each, other) => each.setAttribute("aria-selected", String(other === index)));
		choose(index);
	}, {role: "tab"}));
	buttons[0].click();
	return element("div", {class: "controls", role: "tablist"}, ...buttons);
}

const tip = document.body.appendChild(element("div", {id: "tip", hidden: ""}));

/** @param {HTMLElement} target @param {(event: MouseEvent) => string | null} describe */
export function withTip(target, describe) {
	target.addEventListener("mouseleave", () => tip.hidden = true);
	target.addEventListener("mousemove", event => {
		tip.hidden = !(tip.textContent = describe(event));
		const below = event.clientY + 18, fits = below + tip.offsetHeight < innerHeight;
		tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 24))}px`;
		tip.style.top = `${fits ? below : event.clientY - 10 - tip.offsetHeight}px`;
	});
}

/** @param {string} name of a variable in the style sheet */
export function colour(name) {
	return getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
}

/** @param {[string, string][]} entries each a colour and its meaning */
export function legend(entries) {
	return element("div", {class: "legend"}, ...entries.map(([name, meaning]) =>
		element("span", {}, element("i", {style: `background: var(--${name})`}), meaning)));
}

/**
 * Clears the canvas, and gives it as many pixels as the screen has.
 * @param {HTMLCanvasElement} canvas @param {number} height
 */
export function canvasPrepare(canvas, height) {
	canvas.style.height = `${height}px`;
	canvas.width = canvas.clientWidth * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = `11.5px ${getComputedStyle(document.body).fontFamily}`;
	context.textBaseline = "middle";
	return context;
}

/**
 * Draws once the canvas is in the page, and again when its width or the colour scheme changes.
 * @param {HTMLCanvasElement} canvas @param {() => void} draw
 */
export function whenStale(canvas, draw) {
	let width = 0;
	new ResizeObserver(() => {
		if (width !== (width = canvas.clientWidth))
			requestAnimationFrame(draw);
	}).observe(canvas);
	matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}
