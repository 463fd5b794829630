/* The tab of a view that has no code of its own here: what its text shows, for each choice of --by. */
/* global viewNamed, sectionOf, make, card, notices, tiles, fields, chooser, absence, remarks, stackList, present,
   isNumeric, capitalised, sectionTable, tableAboveDetail, DataTable */
/* exported viewPanel */
"use strict";

const isStack = ({ key, type }) => type === "list" && key.endsWith("stack");
const isShownTable = (row, { key, type }) => type === "table" && present(row[key]) && row[key].length > 0 && row[key].columns.some(({ heading }) => heading);
const headingOf = ({ key, heading }) => capitalised(heading || key.replace(/_/g, " "));

/**
 * @param {Array<Column>} columns
 * @param {Row} row
 * @returns {Array<Content>} the stacks and tables within it, each under a heading
 */
function nestedParts(columns, row) {
    return columns
        .filter((column) => (isStack(column) && present(row[column.key])) || isShownTable(row, column))
        .map((column) => [
            make("h3", null, headingOf(column)),
            isStack(column) ? stackList(row[column.key]) : new DataTable(row[column.key], { limit: 8, quiet: true }).element,
        ]);
}

/**
 * @param {Section} section
 * @returns {Content}
 */
function sectionCards(section) {
    const { members, rows, warnings } = section;
    const title = capitalised(section.title || "");
    const stated = members.columns.filter(({ key, heading }) => heading && present(members[key]));
    const figures = stated.filter(({ type }) => isNumeric(type)).map((column) => [headingOf(column), column.type, members[column.key]]);
    const words = stated.filter(({ type }) => type === "text");
    const above = [figures.length > 0 && tiles(figures), words.length > 0 && fields(words, members)];
    const detail = (row) => card("The chosen row", null, nestedParts(rows.columns, row));
    const list = (table) => card(title, null, above, table, remarks(section));
    const beside = nestedParts(members.columns, members);
    return [
        notices(warnings),
        rows.some((row) => nestedParts(rows.columns, row).length)
            ? tableAboveDetail(rows, section.by || "row", list, detail)
            : card(title, null, above, rows.length ? sectionTable(section, { quiet: true, name: section.by || "row" }) : remarks(section)),
        beside.length > 0 && make("section.card.beside", null, beside),
    ];
}

/**
 * @param {string} name - of the view
 * @returns {Panel}
 */
function viewPanel(name) {
    const first = sectionOf(name);
    const sections = [first, ...viewNamed(name).sections.filter((section) => section !== first)].filter(({ missing }) => !missing);
    if (!sections.length) return { content: absence("Nothing to show", first.missing) };
    const { buttons, body } = chooser(sections.map((section) => [`By ${section.by}`, () => sectionCards(section)]));
    return { content: [buttons && make("div.toolbar", null, buttons), body] };
}
