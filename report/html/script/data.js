/* The report's tables, as pack.h describes them. */
/* exported report, viewNamed, sectionOf, digitReader, shortName, present */
"use strict";

/**
 * @typedef {{key: string, heading: ?string, type: string}} Column
 * @typedef {Object<string, *>} Row - null is "not measured"
 * @typedef {Array<Row>} Table - it also has `columns`, as has a row that stands alone
 * @typedef {{by: ?string, missing: ?string, title: ?string, members: Row, rows: Table, omitted_rows: number,
 *     warnings: Table, footnotes: Array<string>}} Section - one view's document
 */

const packed = JSON.parse(document.getElementById("data").textContent);

/**
 * Spells out the characters that are invisible, or that reorder the text around them.
 * @param {string} text
 * @returns {string}
 */
function printable(text) {
    return text.replace(/(?!\t)[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (character) => {
        const code = character.charCodeAt(0);
        return `\\${code < 0x100 ? "x" : "u"}${code.toString(16).padStart(2, "0")}`;
    });
}

const texts = packed.texts.map(printable);
const shortNames = new Map(Object.entries(packed.short).map(([at, name]) => [texts[at], name]));

/**
 * @param {string} type
 * @param {*} cell
 * @returns {*}
 */
function unpackCell(type, cell) {
    if (cell === null) return null;
    if (type === "text" || type === "function" || type === "path") return texts[cell];
    if (type === "flag") return cell !== 0;
    if (type !== "table" && type !== "list" && type !== "object") return cell;
    const rows = unpackTable(cell);
    if (type === "list") return rows.map((row) => row[rows.columns[0].key]);
    return type === "table" ? rows : Object.assign(rows[0] || {}, { columns: rows.columns });
}

/**
 * A column that only the terminal shows has no key, and gets its position as one.
 * @param {Array<Array<*>>} table
 * @returns {Table}
 */
function unpackTable(table) {
    const columns = table[0].map(([key, heading, type], index) => ({
        key: key === null ? `#${index}` : texts[key],
        heading: unpackCell("text", heading),
        type: texts[type],
    }));
    const rows = table.slice(1).map((cells) => {
        const row = {};
        columns.forEach(({ key, type }, index) => {
            row[key] = unpackCell(type, cells[index]);
        });
        return row;
    });
    return Object.assign(rows, { columns });
}

const report = unpackCell("object", packed.root);

/**
 * @param {string} name
 * @returns {Row} with `summary`, `text_by`, and a Section for each choice of --by in `sections`
 */
function viewNamed(name) {
    return report.views.find((view) => view.name === name);
}

/**
 * @param {string} name - of a view
 * @param {?string} [by] - by default, as in the view's text
 * @returns {Section}
 */
function sectionOf(name, by) {
    const { sections, text_by: textBy } = viewNamed(name);
    return sections.find((section) => section.by === (by || textBy)) || sections[0];
}

/**
 * @param {string} id - of a template that holds numbers as digits.h writes them
 * @returns {function(): number} gives the next
 */
function digitReader(id) {
    const text = document.getElementById(id).content.textContent;
    const values = new Uint8Array(128);
    const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (let value = 0; value < digits.length; value++) values[digits.charCodeAt(value)] = value;
    let at = 0;
    return () => {
        for (let number = 0, scale = 1; ; scale *= 32) {
            const value = values[text.charCodeAt(at++)];
            number += (value & 31) * scale;
            if (!(value & 32)) return number;
        }
    };
}

/**
 * @param {string} name
 * @returns {string}
 */
function shortName(name) {
    return shortNames.get(name) || name;
}

/**
 * @param {*} value
 * @returns {boolean}
 */
function present(value) {
    return value !== null && value !== undefined;
}
