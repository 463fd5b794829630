/* Values in the words and units of the text views. */
/* global present, shortName */
/* exported format, fixed, isNumeric, capitalised, sentence, placeOf, counted, NOT_MEASURED */
"use strict";

const NOT_MEASURED = "not measured";

/**
 * As printf does it: a number that lies just between two goes to the even one.
 * @param {number} number
 * @param {number} decimals
 * @returns {string}
 */
function fixed(number, decimals) {
    const tie = /^(.*[02468])\.?50{40}$/.exec(number.toFixed(decimals + 41));
    return tie ? tie[1] : number.toFixed(decimals);
}

/**
 * Three significant digits.
 * @param {number} number
 * @param {number} step
 * @param {Array<string>} units
 * @returns {string}
 */
function scaled(number, step, units) {
    let value = number;
    let unit = 0;
    for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
    return fixed(value, unit === 0 ? 0 : (value < 99.95) + (value < 9.995)) + units[unit];
}

const numberFormats = {
    count: (count) => Math.round(count).toLocaleString("en-US"),
    magnitude: (count) => scaled(count, 1000, ["", " k", " M", " G", " T"]),
    id: String,
    duration: (ns) => (ns ? scaled(ns, 1000, [" ns", " µs", " ms", " s"]) : "0"),
    size: (bytes) => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]),
    percent: (pct) => (pct > 0 && pct < 0.05 ? "<0.1%" : `${fixed(pct, 1)}%`),
    real: (real) => fixed(real, Math.abs(real) < 1000 ? 2 : 0),
};

/**
 * @param {string} type - of a column
 * @returns {boolean}
 */
function isNumeric(type) {
    return type in numberFormats;
}

/**
 * @param {string} type - of a column
 * @param {*} value
 * @returns {string}
 */
function format(type, value) {
    if (!present(value)) return NOT_MEASURED;
    if (isNumeric(type)) return numberFormats[type](value);
    if (type === "flag") return value ? "yes" : "no";
    if (type === "list") return value.join(", ");
    return type === "function" ? shortName(value) : value;
}

/**
 * @param {string} text
 * @returns {string}
 */
function capitalised(text) {
    return /^p\d/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Messages are written to follow a program's name. One may start with a path or a function.
 * @param {string} message
 * @returns {string}
 */
function sentence(message) {
    const text = /^[a-z]+ /.test(message) ? capitalised(message) : message;
    return text.endsWith(".") ? text : `${text}.`;
}

/**
 * @param {Row} row - with `file` and `line`
 * @returns {string} like "name.c:12", or empty
 */
function placeOf(row) {
    return row.file ? row.file.split("/").pop() + (row.line ? `:${row.line}` : "") : "";
}

/**
 * @param {number} count
 * @param {string} noun
 * @param {string} [plural]
 * @returns {string}
 */
function counted(count, noun, plural = `${noun}s`) {
    return `${format("count", count)} ${count === 1 ? noun : plural}`;
}
