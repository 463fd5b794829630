/* The search of a flame graph, as a file or in the HTML report. */
/* exported nameMatcher */
"use strict";

/**
 * What is not a regular expression, like "operator(", is looked for as it stands.
 * @param {string} text
 * @returns {function(string): boolean}
 */
function nameMatcher(text) {
    try {
        const pattern = new RegExp(text, "i");
        return (name) => pattern.test(name) || name.includes(text);
    } catch (error) {
        return (name) => name.includes(text);
    }
}
