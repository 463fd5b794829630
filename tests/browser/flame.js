/* Scenarios on the flame graph of markup_names.c as a file of its own. */
"use strict";

const assert = require("assert").strict;

/** The frame's share of the graph's width, and its top; null while it is hidden. */
function measure(browser, name) {
    const action = (wanted) => {
        const frame = Array.from(document.querySelectorAll(".frame:not(.hidden)")).find((each) =>
            each.textContent.startsWith(`${wanted}\n`),
        );
        return frame ? { pct: parseFloat(frame.getAttribute("width")), y: frame.y.baseVal.value } : null;
    };
    return browser.evaluate(action, name);
}

async function zoomAndSearch(browser, name) {
    const before = await measure(browser, "plain_function");
    assert.ok(before.pct > 5 && before.pct < 60);
    assert.ok((await browser.texts(".frame text")).includes(name));

    await browser.click(".frame rect + text", "plain_function");
    assert.equal((await measure(browser, "plain_function")).pct, 100);
    assert.equal(await measure(browser, name), null);
    assert.match((await browser.texts(".status")).join(), /samples.*: plain_function$/);

    await browser.press("/", ..."^plain_");
    assert.deepEqual(await browser.texts(".matched"), [`Matched: ${before.pct.toFixed(1)}%`]);
    assert.deepEqual(await browser.texts(".match text"), ["plain_function"]);
    await browser.press("(");
    assert.deepEqual(await browser.texts(".matched"), ["Matched: 0.0%"]);

    await browser.press("Escape");
    assert.ok(Math.abs((await measure(browser, "plain_function")).pct - before.pct) < 1e-6);
    assert.deepEqual(await browser.texts(".matched"), [""]);
}

/** In an inverted graph the hottest function hangs right under the root, and its caller under it. */
async function invertedByKeyboard(browser, name) {
    assert.ok((await measure(browser, name)).y > (await measure(browser, "all")).y);
    await browser.press("Tab", "ArrowDown", "ArrowRight", "Enter");
    assert.equal((await measure(browser, "plain_function")).pct, 100);
    assert.ok((await measure(browser, "take_turns")).y > (await measure(browser, "plain_function")).y);
    await browser.click("input[type=button]");
    assert.ok((await measure(browser, "plain_function")).pct < 60);
}

async function controlsStayInSight(browser) {
    await browser.resize(900, 206);
    await browser.click(".frame", "take_turns\n");
    const inSight = (selector) => {
        const { top, bottom } = document.querySelector(selector).getBoundingClientRect();
        return window.scrollY > 0 && top >= 0 && bottom <= window.innerHeight;
    };
    for (const part of ["input", ".status"]) assert.ok(await browser.evaluate(inSight, part), part);
}

async function againstBaseline(browser) {
    assert.ok((await browser.texts(".header text")).includes("more time"));
    await browser.click(".frame", "plain_function\n");
    assert.match((await browser.texts(".status")).join(), /; new: plain_function$/);
}

/** Where frames were left out, a search may have missed some. */
async function searchIsLowerBound(browser) {
    await browser.press("/", ..."spread");
    assert.deepEqual(await browser.texts(".matched"), ["Matched: at least 10.0%"]);
}

async function fitsPhonesAndFollowsTheme(browser) {
    const ground = () => browser.evaluate(() => getComputedStyle(document.querySelector(".ground")).fill);
    await browser.prefer("light");
    assert.equal(await ground(), "rgb(255, 255, 255)");
    await browser.prefer("dark");
    assert.equal(await ground(), "rgb(26, 30, 37)");
    await browser.resize(390, 800);
    for (const part of [".header svg rect", "input", "input[type=button]"]) assert.ok(await browser.isInSight(part), part);
}

module.exports = { searchIsLowerBound, fitsPhonesAndFollowsTheme, zoomAndSearch, invertedByKeyboard, controlsStayInSight, againstBaseline };
