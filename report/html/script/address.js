/*
 * The address's fragment, like "#functions?id=7&pid=12", says all that is shown: the tab, its own
 * parameters, and the part of the recording. So links, Back and reloading need nothing else.
 */
/* global present */
/* exported currentTab, parameter, ownParameters, routeTo, routeHere, remember, go */
"use strict";

/* These go along from tab to tab. */
const NARROWING_KEYS = ["time", "pid", "tid"];

const currentTab = () => location.hash.slice(1).split("?")[0] || "overview";
const allParameters = () => new URLSearchParams(location.hash.replace(/^[^?]*/, ""));

/**
 * @param {string} key
 * @returns {?string}
 */
function parameter(key) {
    return allParameters().get(key);
}

/**
 * @returns {Object<string, string>} those that do not narrow
 */
function ownParameters() {
    return Object.fromEntries(Array.from(allParameters()).filter(([key]) => !NARROWING_KEYS.includes(key)));
}

/**
 * @param {string} tab
 * @param {Object<string, *>} [parameters] - null removes one that narrows
 * @returns {string} a fragment
 */
function routeTo(tab, parameters = {}) {
    const narrowing = Object.fromEntries(NARROWING_KEYS.map((key) => [key, parameter(key)]));
    const given = Object.entries({ ...narrowing, ...parameters }).filter(([, value]) => present(value) && value !== "");
    return `#${tab}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

/**
 * @param {Object<string, *>} changes
 * @returns {string} the present fragment, but for these
 */
function routeHere(changes) {
    return routeTo(currentTab(), { ...ownParameters(), ...changes });
}

/**
 * Notes what the tab has changed by itself. Back does not stop there.
 * @param {Object<string, *>} changes
 */
function remember(changes) {
    if (routeHere(changes) === routeHere({})) return;
    history.replaceState(history.state, "", routeHere(changes));
    window.dispatchEvent(new Event("remembered"));
}

/**
 * @param {string} route - to follow as a link would
 */
function go(route) {
    window.dispatchEvent(new Event("leaving"));
    location.hash = route;
}
