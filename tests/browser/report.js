/* Scenarios on the HTML report. Each gets the browser, and its arguments from report.bats. */
"use strict";

const assert = require("assert").strict;
const fs = require("fs");

/* But not as a part of a real name or path. */
const MISTAKES = /(?<![_:])(undefined|NaN|Infinity)(?![_(])|(?<![/:\w])null\b|\[object/;

const readRows = (file) => JSON.parse(fs.readFileSync(file, "utf8")).rows;
const shownText = async (browser) => (await browser.texts("[role=tabpanel]")).join("");
const shownTab = async (browser) => (await browser.texts("#tabs [aria-selected=true]")).join();
const openTab = (browser, label) => browser.click("#tabs a", label);

function assertIncludes(text, part) {
    assert.ok(text.includes(part), `expected '${part}' in: ${text.slice(0, 3000)}`);
}

/** Calls `visit` on each tab, and again after each of its buttons that shows something else. */
async function tour(browser, visit) {
    for (const tab of await browser.texts("#tabs a")) {
        await openTab(browser, tab);
        assert.equal(await shownTab(browser), tab);
        await visit(tab);
        for (const choice of await browser.texts("[aria-pressed=false]")) {
            await browser.click("[aria-pressed=false]", choice);
            await visit(tab);
        }
    }
}

/** The tabs that are named must be dimmed and say why; all others must have data. */
async function everyTab(browser, ...empty) {
    assert.deepEqual((await browser.texts("#tabs a.empty")).sort(), empty.sort());
    await tour(browser, async (tab) => {
        const text = await shownText(browser);
        assert.doesNotMatch(text, MISTAKES, tab);
        assert.equal((await browser.texts(".absence")).length, empty.includes(tab) ? 1 : 0, tab);
        assert.ok(text.length > 40, tab);
    });
}

/** On a phone no tab is wider than the window, nor shows what a mistake would. Each fragment narrows the page. */
async function everyTabFits(browser, ...fragments) {
    await browser.resize(390, 800);
    for (const fragment of ["#overview", ...fragments]) {
        await browser.visit(fragment);
        await tour(browser, async (tab) => {
            assert.doesNotMatch(await shownText(browser), MISTAKES, tab);
            assert.ok(await browser.evaluate(() => document.documentElement.scrollWidth <= document.documentElement.clientWidth), tab);
        });
    }
}

/** Each argument is like "Locks=some text". */
async function tabsSay(browser, ...expectations) {
    for (const expectation of expectations) {
        const [, tab, text] = /(.*?)=(.*)/.exec(expectation);
        await openTab(browser, tab);
        assertIncludes(await shownText(browser), text);
    }
}

/** By tab, the text of all its choices. */
async function allTexts(browser, check = () => {}) {
    const seen = {};
    await tour(browser, async (tab) => {
        const text = await shownText(browser);
        seen[tab] = (seen[tab] || "") + text;
        await check();
    });
    return seen;
}

/** As tabsSay, but any of the tab's choices may say it. */
async function choicesSay(browser, ...expectations) {
    const seen = await allTexts(browser);
    for (const expectation of expectations) {
        const [, tab, text] = /(.*?)=(.*)/.exec(expectation);
        assertIncludes(seen[tab], text);
    }
}

async function namesStayText(browser, name, lock) {
    const count = (selector) => document.querySelectorAll(selector).length;
    const seen = await allTexts(browser, async () => assert.equal(await browser.evaluate(count, "img, [onerror]"), 0));
    for (const tab of ["Overview", "Functions", "Flame graph", "Code"]) assertIncludes(seen[tab], name);
    await openTab(browser, "Call graph");
    const tooltips = () => Array.from(document.querySelectorAll(".node a"), (a) => a.getAttribute("xlink:title"));
    assertIncludes(seen["Call graph"], "</script>"); // a label leaves out what looks like parameters
    assertIncludes((await browser.evaluate(tooltips)).join(), name);
    assertIncludes(seen.Code, "</script></template><img");
    assertIncludes(seen.Locks, lock);
    assertIncludes(seen.Functions, "</script><img>");
    assertIncludes(seen.Functions, '<!--]]>"&amp;');
    assert.equal(await browser.evaluate(count, "script"), 2);
}

async function functionTable(browser, hotspotsFile) {
    const rows = readRows(hotspotsFile).slice(0, 2);
    const names = () => browser.texts(".selectable .name");
    await openTab(browser, "Functions");
    assert.deepEqual((await names()).slice(0, 2), rows.map((row) => row.function));
    const shares = (await browser.texts(".selectable td:first-child")).map(parseFloat);
    rows.forEach((row, index) => assert.ok(Math.abs(shares[index] - row.self_pct) < 0.051));

    await browser.press("/", ..."plain_f");
    assert.deepEqual(await names(), ["plain_function"]);
    await browser.click(".selectable .name");
    assert.deepEqual(await browser.texts(".callers .name"), ["take_turns"]);
    await browser.click(".callers a");
    assert.deepEqual((await browser.texts(".callees .name")).slice(0, 1), [rows[0].function]);
    await browser.back();
    assert.deepEqual(await browser.texts(".sticky h2"), ["plain_function"]);
}

/** The file is `kannotate asm` of the hottest function. With a graph or without, it must agree. */
async function blockClick(browser, asmFile, way) {
    const instructions = readRows(asmFile);
    const hottest = instructions.reduce((a, b) => (b.self_samples > a.self_samples ? b : a));
    const marked = async (pane, cell) => browser.texts(`.panes .card:${pane} .marked ${cell}`);
    await openTab(browser, "Code");
    for (const block of [1, hottest.block]) {
        if (way === "graph") await browser.click(`.node[id$="block-${block}"]`);
        else await browser.click(".selectable td:first-child", `${block}`);
        const wanted = instructions.filter((row) => row.block === block);
        const addresses = wanted.map(({ address }) => address.slice(2));
        assert.deepEqual(await marked("last-child", ".address"), addresses);
        const lines = (await marked("first-child", ".number.dim")).map(Number);
        for (const row of wanted) assert.ok(lines.includes(row.call_line || row.line));
        for (const line of lines) assert.ok(wanted.some((row) => [row.line, row.call_line].includes(line)));
        if (way === "graph") assert.equal((await browser.texts(".node.marked")).length, 1);
    }
    await browser.click(".panes .card:last-child .line");
    assert.deepEqual(await marked("last-child", ".address"), [instructions[0].address.slice(2)]);
}

/** The rule's link must lead to the tab, where what the selector finds has the text. */
async function adviceLeads(browser, rule, tab, selector, text) {
    await browser.click(`[data-rule="${rule}"] .evidence`);
    assert.equal(await shownTab(browser), tab);
    assertIncludes((await browser.texts(selector)).join("\n"), text);
}

/** The advice has what the text has, and folds away only the rules that were not checked. */
async function adviceIsAsText(browser, file) {
    const paragraphs = fs.readFileSync(file, "utf8").split(/\n(?=Not checked without)/)[0].split("\n\n").slice(1);
    const shown = (await browser.texts(".card > p")).join(" ");
    assert.ok(paragraphs.length > 1);
    for (const paragraph of paragraphs) assertIncludes(shown, paragraph.trim().replace(/\s+/g, " "));
    assert.deepEqual(await browser.texts(".all-clear, .unchecked .note"), []);
}

async function keyboardAndThemes(browser) {
    const ground = () => browser.evaluate(() => getComputedStyle(document.body).backgroundColor);
    await browser.prefer("dark");
    const dark = await ground();
    await browser.prefer("light");
    assert.notEqual(await ground(), dark);
    await browser.press("Tab", "Enter");
    assert.equal(await ground(), dark);

    await browser.press("Tab", "ArrowRight");
    assert.equal(await shownTab(browser), "Functions");
    await browser.press("/");
    const onRow = () => browser.evaluate(() => document.activeElement.localName === "tr");
    for (let stops = 0; stops < 20 && !(await onRow()); stops++) await browser.press("Tab");
    await browser.press("ArrowDown");
    assert.deepEqual(await browser.texts(".sticky h2"), (await browser.texts(".selectable .name")).slice(1, 2));

    await openTab(browser, "Overview");
    await browser.click(".plot");
    await browser.press("ArrowRight");
    assert.match((await browser.texts(".readout")).join(), /s to .*s: /);
}

/** Without samples, no share of them may show as 0. */
async function codeHasNoShares(browser) {
    await openTab(browser, "Code");
    assert.doesNotMatch((await browser.texts(".toolbar")).join(), /%|not measured/);
}

async function callGraphClick(browser) {
    await openTab(browser, "Call graph");
    await browser.click(".node", "plain_function");
    assert.deepEqual(await browser.texts(".sticky h2"), ["plain_function"]);
}

/** For people to look at: PREFIX-TAB-THEME.png. */
async function screenshots(browser, prefix, width = 1280) {
    await browser.resize(Number(width), 900);
    for (const theme of ["light", "dark"]) {
        await browser.prefer(theme);
        for (const tab of await browser.texts("#tabs a")) {
            await openTab(browser, tab);
            await browser.screenshot(`${prefix}-${tab.toLowerCase().replace(/\W/, "")}-${theme}.png`);
        }
    }
}

module.exports = {
    everyTab,
    tabsSay,
    choicesSay,
    namesStayText,
    functionTable,
    blockClick,
    adviceLeads,
    adviceIsAsText,
    keyboardAndThemes,
    everyTabFits,
    codeHasNoShares,
    callGraphClick,
    screenshots,
};
