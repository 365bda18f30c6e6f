// The report that tracereport put into the page.

/** @type {TraceReport} */
export const report = JSON.parse(/** @type {Element} */ (document.getElementById("report")).textContent || "");

/**
 * A record's cell, with its column; null if the report has no such table.
 * @param {string} tableKey @param {string} columnKey
 */
function recordCell(tableKey, columnKey) {
	const record = report.tables.find(table => table.key === tableKey);
	const index = record ? record.layout.columns.findIndex(column => column.key === columnKey) : -1;
	return record && index >= 0 ? {column: record.layout.columns[index], cell: record.table.rows[0][index]} : null;
}

/** @param {string} tableKey @param {string} columnKey */
export function recordNumber(tableKey, columnKey) {
	const found = recordCell(tableKey, columnKey);
	return found ? Number(found.cell) : 0;
}

/**
 * The rows of a table within a record, as objects.
 * @param {string} tableKey @param {string} columnKey @returns {any[]}
 */
export function recordRows(tableKey, columnKey) {
	const found = recordCell(tableKey, columnKey);
	if (!found || !found.column.nested)
		return [];
	const columns = found.column.nested.columns;
	return /** @type {Table} */ (found.cell).rows.map(row =>
		Object.fromEntries(columns.map((column, index) => [column.key, row[index]])));
}
