/* Scenarios on getting about in the HTML report: narrowing, the address, small screens, and its flame graph. */
"use strict";

const assert = require("assert").strict;

const openTab = (browser, label) => browser.click("#tabs a", label);
const textOf = async (browser, selector) => (await browser.texts(selector)).join("\n");
const samplesShown = async (browser) => Number(/([\d,]+) samples/.exec(await textOf(browser, ".caption"))[1].replace(/,/g, ""));

async function dragNarrows(browser) {
    await openTab(browser, "Functions");
    const all = await samplesShown(browser);
    await openTab(browser, "Overview");
    await browser.drag("#plot", 0.3, 0.6);
    assert.match(await textOf(browser, ".chip"), /^[\d.]+ s to [\d.]+ s×$/);
    assert.match(await textOf(browser, ".notice.whole"), /^Advice is not narrowed/);
    await openTab(browser, "Functions");
    const part = await samplesShown(browser);
    assert.ok(part > 0 && part < all);
    await browser.reload();
    assert.equal(await samplesShown(browser), part);
    await browser.click(".chip");
    assert.equal(await samplesShown(browser), all);
    await browser.back();
    assert.equal(await samplesShown(browser), part);
    await browser.visit("#functions?time=soon&pid=me&weight=none&by=luck&id=x");
    assert.equal(await samplesShown(browser), all);
}

async function processNarrows(browser, pid, name) {
    await openTab(browser, "Functions");
    await browser.press("/", ...pid);
    await browser.click(".toolbar a", "processes");
    await browser.click(".selectable td", pid);
    assert.equal(await textOf(browser, ".chip"), `process ${pid} ${name}×`);
    await browser.click(".toolbar a", "functions");
    await browser.click("button", "Processes");
    assert.deepEqual(new Set(await browser.texts("tbody a")), new Set([pid])); // it may have had a name before exec
}

/** The report was written with this filter, which leaves so many samples. */
async function filterIsNamed(browser, filter, samples) {
    assert.equal(await textOf(browser, "#scope code"), filter);
    assert.deepEqual((await browser.texts("#panel > .tiles dt")).slice(0, 3), ["Time", "CPU time, sampled", "Samples of cpu-clock"]);
    assert.equal((await browser.texts("#panel > .tiles dt + dd"))[2].replace(/,/g, ""), samples);
}

/** It needs over a hundred functions. */
async function stateIsKept(browser) {
    const state = async () => [await textOf(browser, ".sticky h2, [aria-sort], [aria-pressed=true], .table-foot"), await browser.evaluate(() => window.scrollY)];
    await openTab(browser, "Functions");
    await browser.click(".selectable th button", "Total");
    await browser.click(".selectable tr:nth-child(60) td");
    const before = await state();
    assert.ok(before[1] > 0);
    await browser.reload();
    assert.deepEqual(await state(), before);
    await openTab(browser, "Overview");
    await browser.back();
    assert.deepEqual(await state(), before);

    const flame = async () => [await textOf(browser, ".frame, .matched"), await browser.evaluate(() => document.getElementById("frames").scrollTop)];
    await browser.resize(1280, 500);
    await openTab(browser, "Flame graph");
    await browser.press("/", "e");
    await browser.click(".frame:nth-child(2)");
    await browser.evaluate(() => document.getElementById("frames").scrollBy(0, -36));
    const zoomed = await flame();
    assert.ok(zoomed[1] < 0);
    await openTab(browser, "Overview");
    await openTab(browser, "Flame graph");
    assert.deepEqual(await flame(), zoomed);
    await browser.reload();
    assert.deepEqual(await flame(), zoomed);
}

/** A graph that is taller than the window must not take the choice of graphs away, at either end. */
async function flameChoicesStayInSight(browser) {
    await browser.resize(1200, 420);
    await browser.visit("#flame");
    const showsEnd = (end) => {
        const frames = document.querySelector(".flame-window");
        frames.scrollTop = end === "root" ? 0 : -frames.scrollHeight;
        return frames.scrollHeight > window.innerHeight;
    };
    for (const end of ["root", "leaves"]) {
        assert.ok(await browser.evaluate(showsEnd, end), end);
        for (const part of ["[aria-pressed=true]", "[aria-pressed=false]", "input", ".reset"]) {
            assert.ok(await browser.isInSight(`.toolbar ${part}`), `${end}: ${part}`);
        }
    }
}

async function smallScreens(browser) {
    for (const width of [960, 390]) {
        await browser.resize(width, 800);
        await browser.visit("#functions");
        await browser.click(".selectable tr:nth-child(3) td");
        assert.ok(await browser.isInSight(".selectable [aria-selected=true] td"), `${width}`);
        assert.ok(await browser.isInSight(".callers tbody tr"), `${width}`);
        await browser.visit("#flame");
        for (const part of ["input", ".legend li"]) assert.ok(await browser.isInSight(part), part);
        await browser.visit("#callgraph");
        const showsNode = () => {
            const frame = document.querySelector(".graph-window").getBoundingClientRect();
            const isInside = ({ left, right, top, bottom }) => left + right > 2 * frame.left && left + right < 2 * frame.right && top >= frame.top && bottom <= frame.bottom;
            return Array.from(document.querySelectorAll(".node")).some((node) => isInside(node.getBoundingClientRect()));
        };
        assert.ok(await browser.evaluate(showsNode), `${width}`);
    }
}

/** Each argument is like "#heap=open_session": that name must show without scrolling sideways. */
async function namesInSight(browser, width, ...expectations) {
    await browser.resize(Number(width), 800);
    for (const expectation of expectations) {
        const [, fragment, name] = /(.*)=(.*)/.exec(expectation);
        await browser.visit(fragment);
        const isWhole = (text) => {
            const cell = Array.from(document.querySelectorAll("td")).find(({ textContent }) => textContent === text);
            return cell.getBoundingClientRect().right <= cell.closest(".scroller").getBoundingClientRect().right + 1;
        };
        assert.ok(await browser.evaluate(isWhole, name), expectation);
    }
}

/** In a small window too, the code opens on this function, with its hottest line within the first screen. */
async function codeOpensOn(browser, name) {
    await browser.resize(960, 800);
    await browser.visit("#code");
    assert.match(await browser.evaluate(() => document.querySelector("#listing").selectedOptions[0].textContent), new RegExp(` ${name}$`));
    assert.ok(await browser.isInSight(".line.marked td"));
    assert.ok(await browser.evaluate(() => document.querySelector(".listing").offsetHeight <= window.innerHeight));
}

async function waitGraphInTheDark(browser) {
    await browser.prefer("dark");
    await browser.visit("#threads?by=who-waits-for-whom");
    const colours = () => {
        const text = Array.from(document.querySelectorAll(".node text")).find(({ textContent }) => textContent.startsWith("Not drawn"));
        return [getComputedStyle(text).fill, getComputedStyle(document.body).color];
    };
    assert.equal(...(await browser.evaluate(colours)));
}

async function longLineIsReadable(browser, end) {
    await openTab(browser, "Code");
    const isWhole = (text) => {
        const cell = Array.from(document.querySelectorAll("td.text")).find(({ textContent }) => textContent.includes(text));
        return [cell, cell.closest(".pane")].every(({ scrollWidth, clientWidth }) => scrollWidth <= clientWidth);
    };
    assert.ok(await browser.evaluate(isWhole, end));
}

async function sortsByName(browser, ...names) {
    await openTab(browser, "Functions");
    await browser.click(".selectable th button", "Function");
    assert.deepEqual(await browser.texts(".selectable .name"), names);
}

async function idleIsNotRanked(browser, lock) {
    await browser.visit("#locks?by=lock");
    assert.deepEqual(await browser.texts(".ranked tr"), []);
    assert.match(await textOf(browser, ".card"), new RegExp(`Idle: waiting for work.*${lock}`));
}

/** The text view says this of the first lock's wait, and its histogram ends there. */
async function lockReadsAsText(browser, parts, end) {
    await openTab(browser, "Locks");
    const spelled = async (selector) => (await browser.texts(selector)).map((text) => text.replace("µ", "u"));
    assert.equal((await spelled(".legend li")).join(", "), parts);
    assert.deepEqual(await spelled(".histogram .end"), [end, end]);
}

/** Its share of the graph's width; null unless it is drawn. */
function frameShare(browser, name) {
    return browser.evaluate((wanted) => {
        const frame = Array.from(document.querySelectorAll(".frame")).find(({ textContent }) => textContent === wanted);
        return frame ? frame.offsetWidth / frame.parentNode.offsetWidth : null;
    }, name);
}

async function flameInReport(browser, name) {
    await openTab(browser, "Flame graph");
    const before = await frameShare(browser, "plain_function");
    assert.ok(before > 0.05 && before < 0.6 && (await frameShare(browser, name)));
    await browser.click(".frame", "plain_function");
    assert.deepEqual([await frameShare(browser, "plain_function"), await frameShare(browser, name)], [1, null]);
    assert.match(await textOf(browser, ".status"), /%, .*: plain_function$/);
    await browser.press("/", ..."^plain_");
    assert.deepEqual(await browser.texts(".match"), ["plain_function"]);
    await browser.press("Escape");
    assert.equal(await frameShare(browser, "plain_function"), before);
    assert.equal(await textOf(browser, ".matched"), "");

    await browser.click("button", "Inverted");
    await browser.click(".frame", "all");
    await browser.press("ArrowDown", "ArrowRight", "Enter");
    assert.equal(await frameShare(browser, "plain_function"), 1);
    await browser.click(".status a");
    assert.equal(await textOf(browser, ".sticky h2"), "plain_function");
}

/** A third of "spread" is in frames far narrower than a pixel, and so is the last twentieth of the inverted graph. */
async function narrowFramesCount(browser) {
    await browser.visit("#flame?by=callers&search=spread");
    assert.equal(await textOf(browser, ".matched"), "Matched: 15.0%");
    const blankPixels = () => {
        const canvas = document.querySelector("canvas");
        return canvas.getContext("2d").getImageData(0, 1, canvas.width, 1).data.filter((value, at) => at % 4 === 3 && !value).length;
    };
    assert.equal(await browser.evaluate(blankPixels), 2); // one after each wide frame
}

module.exports = {
    dragNarrows,
    processNarrows,
    filterIsNamed,
    stateIsKept,
    smallScreens,
    namesInSight,
    codeOpensOn,
    waitGraphInTheDark,
    flameChoicesStayInSight,
    longLineIsReadable,
    sortsByName,
    idleIsNotRanked,
    lockReadsAsText,
    flameInReport,
    narrowFramesCount,
};
