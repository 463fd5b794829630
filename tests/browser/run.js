/*
 * node run.js SCENARIO FILE [ARGUMENT...]: opens the file and plays one of the scenarios on it.
 * It also fails on any console message, exception, dialog or request.
 */
"use strict";

const assert = require("assert").strict;
const { Browser } = require("./browser");

const scenarios = { ...require("./report"), ...require("./figures"), ...require("./exploring"), ...require("./flame") };

async function main(name, file, ...values) {
    const browser = new Browser();
    try {
        await browser.open(file);
        await scenarios[name](browser, ...values);
    } finally {
        for (const problem of browser.problems) console.error(problem);
        await browser.close();
    }
    assert.deepEqual(browser.problems, []);
}

main(...process.argv.slice(2)).catch((error) => {
    console.error(error);
    process.exitCode = 1;
});
