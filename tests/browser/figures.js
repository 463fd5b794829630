/* Scenarios that compare what the page shows with what kreport prints, asked with the page's own commands. */
"use strict";

const assert = require("assert").strict;
const { spawnSync } = require("child_process");

const SCALES = { "": 1, "%": 1, ns: 1, µs: 1e3, ms: 1e6, s: 1e9, k: 1e3, M: 1e6, G: 1e9, B: 1, KiB: 2 ** 10, MiB: 2 ** 20, GiB: 2 ** 30 };
/* kreport rounds each wait's share of a span, and the page their sum. */
const SLACK = 1e-4;
const SLACK_NS = 50;
const ALL_ROWS = 1000000;
/* By choice of --by: its name in the address, and by the headings that tell rows apart, their JSON fields. */
const GROUPINGS = {
    function: ["functions", { Function: "function", Module: "module" }],
    line: ["lines", {}],
    module: ["modules", { Module: "module" }],
    thread: ["threads", { TID: "tid", Thread: "thread" }],
    process: ["processes", { PID: "pid" }],
};

/** What the command prints; null if it has no data. */
function run(command) {
    const { status, stdout, stderr } = spawnSync("bash", ["-c", command], { encoding: "utf8", maxBuffer: 2 ** 30 });
    assert.ok(status === 0 || status === 3, `${command}: ${stderr}`);
    return status ? null : stdout;
}

const ask = (command) => JSON.parse(run(`${command} --format json -n 0`));
const amountOf = (row, kind) => row[`${kind}_ns`] ?? row[`${kind}_value`];

/** Whether the number rounds to the text. */
function agrees(text, number) {
    if (text === "<0.1%") return number < 0.05 * (1 + SLACK);
    const [, digits, decimals = "", unit] = /^([\d,]+(?:\.(\d+))?) ?(\S*)$/.exec(text);
    const scale = SCALES[unit];
    return Math.abs(digits.replace(/,/g, "") * scale - number) <= 0.5 * scale * 10 ** -decimals.length + SLACK * number + (unit.endsWith("s") ? SLACK_NS : 0);
}

/** The rows of the first table within the selector, by heading; a name is whole. */
function readTable(browser, selector) {
    return browser.evaluate((wanted) => {
        const table = document.querySelector(`${wanted} table`);
        const read = (cell) => (cell.querySelector(".name") || {}).title || (cell.textContent === "–" ? "null" : cell.textContent);
        const headings = table ? Array.from(table.rows[0].cells, read) : [];
        return Array.from(table ? table.tBodies[0].rows : [], (row) => Object.fromEntries(Array.from(row.cells, (cell, at) => [headings[at], read(cell)])));
    }, selector);
}

/** Each row on the page must have its own among kreport's, with these names and figures. */
function assertSameRows(shown, printed, names, figures, what) {
    const unmatched = new Map();
    for (const row of printed) {
        const key = Object.values(names).map((field) => `${row[field] ?? null}`).join();
        unmatched.set(key, unmatched.get(key) || []).get(key).push(row);
    }
    for (const row of shown) {
        const candidates = unmatched.get(Object.keys(names).map((heading) => row[heading] ?? "null").join()) || [];
        const isSame = (other) => Object.entries(figures).every(([heading, of]) => !(heading in row) || agrees(row[heading], of(other)));
        const at = candidates.findIndex(isSame);
        assert.ok(at >= 0, `${what}: ${JSON.stringify(row)} is none of ${JSON.stringify(candidates.slice(0, 3))}`);
        candidates.splice(at, 1);
    }
}

const cannotNarrow = async (browser) => (await browser.texts(".absence")).join().includes("cannot narrow");
const lastCommand = async (browser) => (await browser.texts(".command")).pop();

/** As do those that follow, it returns how many rows or figures it compared. */
async function compareHotspots(browser, query, by) {
    const [choice, names] = GROUPINGS[by];
    await browser.visit(`#functions?by=${choice}&${by}-rows=${ALL_ROWS}&${query}`);
    if (await cannotNarrow(browser)) return 0;
    const shown = await readTable(browser, ".chosen");
    const command = await lastCommand(browser);
    const printed = ((ask(command) || {}).rows || []).filter((row) => row.total_pct > 0);
    assert.equal(shown.length, printed.length, command);
    const self = (row) => amountOf(row, "self");
    const figures = { Self: (row) => row.self_pct, Total: (row) => row.total_pct, Time: self, Size: self, Count: self };
    assertSameRows(shown, printed, names, figures, command);
    return shown.length;
}

/** For samples, the very characters of the text: its title, and the shares of all its rows. */
async function compareText(browser, query) {
    await browser.visit(`#functions?function-rows=${ALL_ROWS}&${query}`);
    const command = await lastCommand(browser);
    const text = run(`${command} -n 0`);
    if (!text || (await cannotNarrow(browser))) return 0;
    assert.equal((await browser.texts(".caption")).join().replace("µ", "u"), text.split("\n\n")[0].replace(/\n/g, " "), command);
    const printed = Array.from(text.matchAll(/^ *(<?[\d.]+%) .*? (<?[\d.]+%) /gm), ([, self, total]) => `${self} ${total}`);
    assert.deepEqual((await readTable(browser, ".chosen")).map((row) => `${row.Self} ${row.Total}`), printed, command);
    return printed.length;
}

/** The hottest function with a name of its own: its callers and callees, and a search for it in the flame graph. */
async function compareCalls(browser, query) {
    await browser.visit(`#functions?${query}`);
    const command = await lastCommand(browser);
    const rows = (ask(command) || {}).rows || [];
    const isUnique = (row) => /^\w+$/.test(row.function) && rows.filter((other) => other.function.toLowerCase().includes(row.function.toLowerCase())).length === 1;
    const chosen = rows.find((row) => row.self_pct < row.total_pct && isUnique(row));
    if (!chosen || (await cannotNarrow(browser))) return 0;
    await browser.visit(`#functions?name=${chosen.function}&${query}`);
    for (const [side, heading, option] of [[".callers", "Caller", "--callers"], [".callees", "Callee", ""]]) {
        const tree = `${command.replace("hotspots --by function", `tree ${chosen.function}`)} --depth 2 ${option}`;
        const printed = ask(tree).rows.filter(({ depth }) => depth === 1);
        const shown = await readTable(browser, side);
        assert.equal(shown.length, Math.min(printed.length, 8), tree);
        assertSameRows(shown, printed, { [heading]: "function" }, { Total: (row) => row.total_pct }, tree);
    }
    for (const way of ["", "callers"]) {
        await browser.visit(`#flame?by=${way}&search=${chosen.function}&${query}`);
        assert.ok(agrees((await browser.texts(".matched"))[0].replace("Matched: ", ""), chosen.total_pct), command);
    }
    return 1;
}

/** The tables of a narrowed Locks or Waits tab. */
async function compareWaits(browser, query, tab, by, heading, field) {
    await browser.visit(`#${tab}?${query}`);
    const [command] = (await browser.texts(".notice.whole .command"));
    if (!command) return 0;
    const printed = ((ask(`${command} --by ${by}`) || {}).rows || []).filter((row) => !row.idle && row.wait_ns);
    const shown = await readTable(browser, ".subjects");
    assert.equal(shown.length, Math.min(printed.length, 8), command);
    assertSameRows(shown, printed, { [heading]: field }, { Time: (row) => row.wait_ns, Share: (row) => row.wait_pct }, command);
    return shown.length;
}

/** The overview's tiles that follow the filters, and the peak of its first curve. */
async function compareOverview(browser, query) {
    await browser.visit(`#functions?${query}`);
    const command = await lastCommand(browser);
    await browser.visit(`#overview?${query}`);
    const labels = await browser.texts("#panel > .tiles dt");
    const values = await browser.texts("#panel > .tiles dt + dd");
    const sumOf = (field, option = "") => ((ask(`${command} ${option}`) || {}).rows || []).reduce((sum, row) => sum + row[field], 0);
    const sums = {
        "CPU time, sampled": () => sumOf("self_ns"),
        "Samples of cpu-clock": () => sumOf("self_samples"),
        "Lock waits": () => sumOf("self_ns", "--weight lock"),
        "Off the CPU": () => sumOf("self_ns", "--weight wait"),
    };
    labels.forEach((label, at) => assert.ok(!sums[label] || agrees(values[at], sums[label]()), `${command}: ${label} ${values[at]}`));
    const timeline = !query.includes("time=") && !command.includes("--weight") && ask(command.replace("hotspots --by function", "timeline"));
    if (!timeline) return labels.length;
    const peak = (await browser.texts(".labels .dim"))[0].replace("up to ", "");
    assert.ok(agrees(peak, Math.max(...timeline.rows.map((row) => row.cpus_busy ?? row.samples))), `${command}: ${peak}`);
    return labels.length + 1;
}

/** Each query narrows the page, like "pid=1&time=1s..2s". `least` is like "rows=1000&locks=1": what must get compared. */
async function sameFigures(browser, least, ...queries) {
    await browser.visit("#functions");
    const weights = await browser.evaluate(() => Array.from(document.querySelectorAll("#measure option:not([selected])"), ({ value }) => value));
    const compared = {};
    const count = (what, number) => (compared[what] = (compared[what] || 0) + number);
    for (const query of queries) {
        for (const by of Object.keys(GROUPINGS)) count("rows", await compareHotspots(browser, query, by));
        for (const weight of weights) count(weight, await compareHotspots(browser, `weight=${weight}&${query}`, "function"));
        count("text", await compareText(browser, query));
        count("calls", await compareCalls(browser, query));
        count("tiles", await compareOverview(browser, query));
        count("locks", await compareWaits(browser, query, "locks", "group", "Lock", "lock"));
        count("reasons", await compareWaits(browser, query, "waits", "reason", "Reason", "reason"));
    }
    for (const [what, number] of new URLSearchParams(least)) assert.ok(compared[what] >= Number(number), JSON.stringify(compared));
}

async function sameModules(browser, count) {
    assert.equal(await compareHotspots(browser, "", "module"), Number(count));
}

/** Whatever command a narrowed page prints must run as it stands. Only waits may be absent from a busy part. */
async function commandsWork(browser, query) {
    const commands = new Set();
    for (const tab of await browser.evaluate(() => Array.from(document.querySelectorAll("#tabs a"), ({ id }) => id.slice("tab-".length)))) {
        await browser.visit(`#${tab}?${query}`);
        for (const command of await browser.texts(".command, .actions code")) commands.add(command);
    }
    assert.ok(commands.size >= 8, Array.from(commands).join("\n"));
    for (const command of commands) assert.ok(run(command) !== null || /^kreport (locks|waits) /.test(command), command);
}

module.exports = { sameFigures, sameModules, commandsWork };
