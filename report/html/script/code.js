/* One function's source, assembly and blocks. Choosing in any of them marks the other two. */
/* global report, sampledMeasure, make, card, note, notices, chooser, absence, parameter, remember, routeTo, go, link,
   format, fixed, present, shortName, placeOf, counted, roveWithArrows, DataTable, GraphViewer, pictureOf,
   bringToMiddle */
/* exported codePanel */
"use strict";

/* The tab opens on a function with source in place of the hottest, if its total is at least this much of that one's cost. */
const LEAST_SHARE_OF_HOTTEST = 0.25;
const BLOCK_COLUMNS = [
    { key: "block", heading: "Block", type: "id" },
    { key: "self_pct", heading: "Self", type: "percent" },
    { key: "function_pct", heading: "", type: "bar" },
    { key: "total_pct", heading: "Total", type: "percent" },
    { key: "loop_depth", heading: "Loop", type: "count" },
    { key: "successors", heading: "Next", type: "list" },
    { key: "lines", heading: "Lines", type: "path" },
];

/* As in the block graph: one instruction of a large program has a small share. */
const finePercent = (pct) => (pct < 0.005 ? "<0.01%" : `${fixed(pct, 2)}%`);
const hasSourceText = ({ rows }) => rows.some(({ text }) => present(text));
const lineKey = (file, line) => `${line} ${file}`;

/**
 * @param {Row} instruction
 * @returns {Array<string>} its own line, and that of the call if it is inlined
 */
function linesOf(instruction) {
    const { file, line, call_file: callFile, call_line: callLine } = instruction;
    return [line && lineKey(file, line), callLine && lineKey(callFile, callLine)].filter(Boolean);
}

/**
 * @param {Row} members - of a listing
 * @returns {Array<Column>} those costs that the function has
 */
function codeCostColumns(members) {
    const { title, type } = sampledMeasure || {};
    const missed = members.branch_source === "simulated" ? "Missed (simulated)" : "Missed";
    return [
        { key: "total_pct", heading: "Total", type: "percent" },
        { key: "self_pct", heading: "Self", type: "percent" },
        { key: "self_value", heading: title, type },
        { key: "wait_ns", heading: "Wait", type: "duration" },
        { key: "mispredicted", heading: missed, type: "count" },
    ].filter(({ key }) => members[key] > 0);
}

/** The lines or the instructions, shaded by their share of the function's costs. */
class CodePane {
    /**
     * @param {Row} members - of the listing
     * @param {Array<Row>} rows
     * @param {{headings: Array<string>, cells: function(Row), divider: function(Row, Row),
     *     choose: function(Row)}} kind
     */
    constructor(members, rows, kind) {
        const costs = codeCostColumns(members);
        const shareOf = (row, key) => (row[key] || 0) / members[key];
        const heatOf = (row) => Math.max(0, ...costs.map(({ key }) => shareOf(row, key)));
        const hottest = rows.reduce((most, row) => Math.max(most, heatOf(row)), 0) || 1;
        const costCell = (row, { key, type }) => {
            const style = `--heat:${Math.sqrt(shareOf(row, key) / hottest).toFixed(2)}`;
            const text = type === "percent" ? finePercent(row[key] || 0) : format(type, row[key]);
            return row[key] > 0 ? make("td.number.cost", { style }, text) : make("td", null);
        };
        this.rows = rows;
        this.hottest = rows.find((row) => heatOf(row) === hottest);
        this.lines = rows.map((row, index) =>
            make(
                "tr.line",
                { tabindex: index ? -1 : 0, click: () => kind.choose(row) },
                costs.map((column) => costCell(row, column)),
                kind.cells(row),
            ),
        );
        const divided = rows.map((row, index) => {
            const text = kind.divider(row, rows[index - 1]);
            const colspan = costs.length + kind.headings.length;
            return [text && make("tr.divider", null, make("td", { colspan }, text)), this.lines[index]];
        });
        const headings = [
            costs.map(({ heading }) => make("th.number", null, heading)),
            kind.headings.map((heading) => make("th", null, heading)),
        ];
        const table = make("table.code", null, make("thead", null, make("tr", null, headings)), make("tbody", null, divided));
        this.element = make("div.pane.keeps-scroll", null, table);
        roveWithArrows(table, "tr.line", ["ArrowUp", "ArrowDown"]);
    }

    /**
     * @param {function(Row): boolean} isMarked
     * @param {boolean} scroll - to the costliest marked row
     */
    mark(isMarked, scroll) {
        let best = -1;
        this.rows.forEach((row, index) => {
            const marked = this.lines[index].classList.toggle("marked", isMarked(row));
            if (marked && (best < 0 || row.total_pct > this.rows[best].total_pct)) best = index;
        });
        if (scroll && best >= 0) bringToMiddle(this.lines[best], this.element);
    }
}

/**
 * @param {Row} row
 * @param {(Row|undefined)} before
 * @returns {Content} what stands between them
 */
function sourceDivider(row, before) {
    if (before && before.function === row.function && before.file === row.file) {
        return present(row.text) && before.line && row.line > before.line + 1 && "⋯";
    }
    const name = make("b", { title: row.function }, shortName(row.function || ""));
    return [row.inlined && "inlined: ", name, "  ", make("span", { title: row.file }, placeOf({ file: row.file }))];
}

/** Everything on one function. */
class Listing {
    /**
     * @param {Section} section
     */
    constructor(section) {
        const { members, rows } = section;
        this.instructions = members.instructions || [];
        this.source = new CodePane(members, rows, {
            headings: ["Line", ""],
            cells: (row) => [
                make("td.number.dim", null, row.line ? `${row.line}` : ""),
                make("td.text", null, row.line ? row.text : make("span.dim", null, "(no line)")),
            ],
            divider: sourceDivider,
            choose: (row) => {
                remember({ file: row.file, line: row.line });
                this.chooseLine(row, false);
            },
        });
        const blocks = new Map((members.blocks || []).map((block) => [block.block, block]));
        this.assembly = new CodePane(members, this.instructions, {
            headings: ["Address", "Instruction", this.instructions.some(({ line }) => line) && "Line"],
            cells: (row) => [
                make("td.dim.address", null, (row.address || "").slice(2)),
                make("td.text", { title: row.text }, row.text, row.data && make("span.dim", null, `  ← ${row.data}`)),
                make("td.dim", { title: row.source }, placeOf(row)),
            ],
            divider: (row, before) => (!before || before.block !== row.block) && this.blockHeading(blocks.get(row.block)),
            choose: (row) => this.mark([row], this.assembly),
        });
        this.element = make("div.listing.fills", null, notices(section.warnings), this.layOut(section));
    }

    /**
     * @param {Row} block
     * @returns {Content}
     */
    blockHeading(block) {
        const next = block.successors.length ? `→ ${block.successors.join(", ")}` : block.exit;
        return [make("b", null, `block ${block.block}`), block.loop_depth > 0 && "  in a loop", `  ${next}`];
    }

    /**
     * @param {Section} section
     * @returns {HTMLElement}
     */
    layOut(section) {
        const { members, rows, omitted_rows: omitted } = section;
        const cold = omitted > 0 && `${counted(omitted, "instruction")} in blocks without samples left out`;
        const panes = [
            rows.some(({ line }) => line) && card("Source", members.file, this.source.element),
            members.blocks && card("Assembly", cold, this.assembly.element),
        ];
        const column = make(hasSourceText(section) ? "div.panes" : "div.panes.textless", null, panes);
        return make("div.workbench", null, column, members.blocks && this.blockCard(members));
    }

    /**
     * @param {Row} members
     * @returns {HTMLElement}
     */
    blockCard(members) {
        const choose = (number) => {
            this.mark(this.instructions.filter(({ block }) => block === number), this.graph);
            if (this.graph) this.graph.mark([number], false);
        };
        const picture = pictureOf(members.graph);
        this.graph = picture && new GraphViewer(picture, 0.8, choose);
        const table = () =>
            new DataTable(members.blocks, { columns: BLOCK_COLUMNS, limit: 200, select: ({ block }) => choose(block) }).element;
        const { buttons, body } = chooser([picture && ["Graph", () => this.graph.element], ["Table", table]]);
        return card("Blocks", buttons, body);
    }

    /**
     * @param {Array<Row>} instructions
     * @param {*} origin - the pane in which they were chosen, which stays where it is
     */
    mark(instructions, origin) {
        const chosen = new Set(instructions);
        const lines = new Set(instructions.flatMap(linesOf));
        const hottestFirst = instructions.slice().sort((a, b) => b.total_pct - a.total_pct);
        this.source.mark(({ file, line }) => lines.has(lineKey(file, line)), origin !== this.source);
        this.assembly.mark((row) => chosen.has(row), origin !== this.assembly);
        if (this.graph) this.graph.mark(hottestFirst.map(({ block }) => block), origin !== this.graph);
    }

    /**
     * @param {Row} row - of the source
     * @param {boolean} scroll - to it
     */
    chooseLine(row, scroll) {
        const key = lineKey(row.file, row.line);
        this.mark(this.instructions.filter((instruction) => linesOf(instruction).includes(key)), this.source);
        this.source.mark((other) => other === row, scroll);
    }

    /**
     * Without such a line, it goes to the hottest place.
     * @param {?string} file
     * @param {number} line
     */
    reveal(file, line) {
        const row = this.source.rows.find((other) => other.line === line && other.file === file) || this.source.hottest;
        if (row && row.line) this.chooseLine(row, true);
        else if (this.assembly.hottest) this.mark([this.assembly.hottest], null);
    }
}

/**
 * @returns {string}
 */
function whyNoCode() {
    if (!report.listing_limit) return "the report was written with --listings 0";
    const warning = report.warnings.find(({ code }) => code === "code-missing");
    if (warning) return warning.message;
    return "the recording has no lines or machine code for its hot functions. Build with -g, and record with --embed code";
}

/**
 * @param {Row} members - of a listing
 * @returns {string}
 */
function listingFacts(members) {
    const { module, self_pct: selfPct, total_pct: totalPct } = members;
    if (!present(selfPct)) return module;
    return `${module} · self ${format("percent", selfPct)} with what is inlined · total ${format("percent", totalPct)}`;
}

/**
 * @returns {Panel}
 */
function codePanel() {
    if (!report.listings.length) return { content: absence("No code", whyNoCode()) };
    const sections = report.listings.slice().sort((a, b) => b.members.self_pct - a.members.self_pct);
    const shareOf = ({ self_pct: pct }) => (present(pct) ? `${format("percent", pct)}  ` : "");
    const label = ({ members }) => shareOf(members) + shortName(members.function);
    const matters = ({ members }) => (members.total_pct || 0) >= LEAST_SHARE_OF_HOTTEST * (sections[0].members.self_pct || 0);
    const first = sections.filter(matters).find(hasSourceText) || sections[0];
    const section = sections.find(({ members }) => `${members.id}` === parameter("id")) || first;
    const { id, total_pct: totalPct } = section.members;
    const change = ({ target }) => go(routeTo("code", { id: target.value }));
    const options = sections.map((each) => make("option", { value: each.members.id, selected: each === section && "" }, label(each)));
    const menu = make("select.name", { id: "listing", "aria-label": "Function", change }, options);
    const facts = make("div.facts", null, note(listingFacts(section.members)), totalPct > 0 && link(routeTo("functions", { id }), "Callers and callees"));
    const listing = new Listing(section);
    const shown = () => listing.reveal(parameter("file"), Number(parameter("line")));
    return { content: [make("div.toolbar", null, menu, facts), listing.element], shown };
}
