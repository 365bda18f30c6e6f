// What html_data.c gives the page, and the parts of d3 that the page uses.

type Unit = "count" | "bytes" | "ns" | "moment" | "id" | "flag" | "real" | "stack" | "text" | "table";
type Cell = number | string | null | Table;

interface Column {
	key: string;
	unit: Unit;
	heading: string | null;
	optional: boolean;
	plural: boolean;
	place: boolean;
	callers: boolean;
	bar: boolean;
	nested?: Layout;
}

interface Layout { record: boolean; ifEmpty: string | null; columns: Column[] }
/** `more` counts the rows that were left out. */
interface Table { rows: Cell[][]; more: number }
interface TitledTable { section: string; key: string; title: string | null; layout: Layout; table: Table }
interface Finding { section: string; level: "fault" | "costly" | "fact"; text: string; stack: number }
/** `nodes` has a parent, a frame and an amount for each node from 1. Node 0 is the root. */
interface Flame { title: string; unit: Unit; total: number; nodes: number[] }
interface MatrixLayer { title: string; unit: Unit; cells: number[] }
/** A cell stands for `group` ranks each way. */
interface Matrix { ranks: number; group: number; side: number; layers: MatrixLayer[] }

interface TraceReport {
	command: string;
	facts: string;
	from: number;
	to: number;
	shownFrames: number;
	findings: Finding[];
	warnings: string[];
	tables: TitledTable[];
	flames: Flame[];
	matrix: Matrix | null;
	/** A function and where it is. */
	frames: [string, string][];
	/** Frames, innermost first. */
	stacks: number[][];
}

interface Lane {
	thread: number; name: string; tid: number; pid: number; rank: number | null;
	begin_ns: number; end_ns: number; kinds: string; shares: string;
}
interface Wait {
	thread: number; begin_ns: number; end_ns: number; kind: number; open: number; what: string | null; stack: number;
	cause_thread: number | null; cause_ns: number; cause_stack: number;
}
interface Segment { thread: number; begin_ns: number; end_ns: number }
interface HeapPoint { end_ns: number; peak_bytes: number; live_bytes: number; allocations: number }

interface FlameNode { frame: number; amount: number; parent: FlameNode | null; children: FlameNode[] }

declare namespace d3 {
	interface Scale {
		(value: number): number;
		invert(position: number): number;
		domain(): number[];
		domain(ends: number[]): Scale;
		range(ends: number[]): Scale;
		nice(count?: number): Scale;
		ticks(count?: number): number[];
	}
	interface Transform {
		k: number;
		x: number;
		rescaleX(scale: Scale): Scale;
		translate(x: number, y: number): Transform;
		scale(k: number): Transform;
	}
	interface Selection {
		call(action: (selection: Selection, ...rest: any[]) => void, ...rest: unknown[]): Selection;
		property(name: string, value: unknown): Selection;
	}
	interface Zoom {
		(selection: Selection): void;
		scaleExtent(ends: number[]): Zoom;
		extent(corners: number[][]): Zoom;
		translateExtent(corners: number[][]): Zoom;
		filter(test: () => boolean): Zoom;
		duration(ms: number): Zoom;
		on(type: string, listener: () => void): Zoom;
	}
	interface Shape<T> {
		(points: T[]): void;
		x(of: (point: T, index: number) => number): Shape<T>;
		y(of: (point: T) => number): Shape<T>;
		y0(at: number): Shape<T>;
		y1(of: (point: T) => number): Shape<T>;
		curve(curve: unknown): Shape<T>;
		defined(test: (point: T) => boolean): Shape<T>;
		context(context: CanvasRenderingContext2D): Shape<T>;
	}
	const event: { type: string; ctrlKey: boolean; metaKey: boolean; button: number; transform: Transform };
	const zoomIdentity: Transform;
	const curveStepBefore: unknown;
	function scaleLinear(): Scale;
	function select(element: Element): Selection;
	function zoom(): Zoom;
	function area<T>(): Shape<T>;
	function line<T>(): Shape<T>;
	function interpolateLab(from: string, to: string): (share: number) => string;
}
