// node perfetto_sql.js ENGINE_DIRECTORY FILE QUERY...: runs Perfetto's trace processor without a browser.
// Each query selects one text column, and gives one line of output.
const fs = require('fs'), vm = require('vm');
const [engine, file, ...queries] = process.argv.slice(2);

const varint = n => n < 128 ? [n] : [n & 127 | 128, ...varint(n >>> 7)];
const number = (id, n) => Buffer.from([...varint(id << 3), ...varint(n)]);
const bytes = (id, data) => Buffer.concat([Buffer.from([...varint(id << 3 | 2), ...varint(data.length)]), data]);

function fields(buffer, id) {
	const found = [];
	let at = 0;
	const next = () => buffer[at] < 128 ? buffer[at++] : (buffer[at++] & 127) + 128 * next();
	while (at < buffer.length) {
		const tag = next(), value = next();
		if (tag % 8 === 2 && tag >> 3 === id)
			found.push(buffer.subarray(at, at + value));
		at += tag % 8 === 2 ? value : 0;
	}
	return found;
}

const wasm = fs.readFileSync(`${engine}/trace_processor.wasm`);
const context = {
	console: {...console, log() {}, warn() {}}, setTimeout, clearTimeout, performance, crypto, TextDecoder, TextEncoder,
	Uint8Array, ArrayBuffer, importScripts() {}, location: {href: 'file:///'},
	XMLHttpRequest: class {
		open() {}
		send() { Object.assign(this, {status: 200, response: wasm}).onload?.(); }
	},
};
let ready, replies, sequence = 0;
const port = {postMessage: data => replies.push(Buffer.from(data))};

function call(method, ...request) {
	replies = [];
	port.onmessage({data: bytes(1, Buffer.concat([number(1, sequence++), number(2, method), ...request]))});
	const results = fields(Buffer.concat(replies), 1).flatMap(reply => fields(reply, 200 + method));
	for (const error of results.flatMap(result => fields(result, 2)))
		if (error.length)
			throw new Error(error.toString());
	return results;
}

async function main() {
	const pause = () => new Promise(resume => setTimeout(resume, 20));
	context.self = context;
	const machine = vm.runInContext('WebAssembly', vm.createContext(context)), {instantiate} = machine;
	machine.instantiate = (...given) => ready = instantiate(...given);
	vm.runInContext(fs.readFileSync(`${engine}/engine_bundle.js`, 'utf8'), context);
	context.onmessage({data: port});
	await pause();
	await ready;
	await pause();
	call(1, bytes(101, fs.readFileSync(file)));
	call(2);
	for (const query of queries) {
		const batches = call(3, bytes(103, bytes(1, Buffer.from(query)))).flatMap(result => fields(result, 3));
		console.log(batches.flatMap(batch => fields(batch, 5)).join('').split('\0').slice(0, -1).join(' '));
	}
}
main();
