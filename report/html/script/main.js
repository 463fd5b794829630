/* The frame of the page. Whenever the address changes, the tab that it names is built from it anew. */
/* global report, sectionOf, TABS, currentTab, ownParameters, routeTo, scopeChips, wholeReportNotice, timeStrip, make, fill,
   roveWithArrows, counted */
"use strict";

const SCROLL_REST_MS = 250;
/* What a tab that fills the window leaves under itself. */
const FOOT_PX = 68;

const byId = (id) => document.getElementById(id);
const scrollers = () => [document.scrollingElement, ...document.querySelectorAll(".keeps-scroll")];
const chosenTab = () => TABS.find(({ id }) => id === currentTab()) || TABS[0];

/** By tab: its own parameters, and how far it was scrolled. */
const visits = new Map();
let shownHash = null;

/** Notes the state of the tab for a return to it, and points the tabs' links at theirs. */
function noteVisit() {
    shownHash = location.hash;
    visits.set(chosenTab(), { hash: shownHash, parameters: ownParameters(), scrolls: scrollers().map(({ scrollTop }) => scrollTop) });
    for (const tab of TABS) byId(`tab-${tab.id}`).href = routeTo(tab.id, visits.has(tab) ? visits.get(tab).parameters : {});
}

/** For Back and for reloading. Browsers limit how often a page may do this. */
function saveScrolls() {
    if (shownHash !== location.hash) return;
    noteVisit();
    const { scrolls } = visits.get(chosenTab());
    if (JSON.stringify(history.state) !== JSON.stringify({ scrolls })) history.replaceState({ scrolls }, "");
}

/**
 * @returns {?Array<number>} where what the address names was left, if it was seen before
 */
function earlierScrolls() {
    const visit = visits.get(chosenTab());
    const isSame = visit && (chosenTab().rearranges ? visit.hash === location.hash : JSON.stringify(visit.parameters) === JSON.stringify(ownParameters()));
    return (history.state || (isSame ? visit : {})).scrolls;
}

/** Tells the style sheet how much room the header takes, and how much it leaves. */
function measureFrame() {
    const { style } = document.documentElement;
    const filling = document.querySelector(".fills");
    style.setProperty("--header", `${document.querySelector("header").offsetHeight}px`);
    if (filling) style.setProperty("--taken", `${filling.getBoundingClientRect().top + window.scrollY + FOOT_PX}px`);
}

/** Shows what the address names. */
function followRoute() {
    const tab = chosenTab();
    const scrolls = earlierScrolls();
    const focused = document.activeElement.id;
    for (const other of TABS) {
        byId(`tab-${other.id}`).setAttribute("aria-selected", other === tab);
        byId(`tab-${other.id}`).tabIndex = other === tab ? 0 : -1;
    }
    fill(byId("scope"), scopeChips());
    const { content, shown = () => {} } = tab.build();
    const reach = tab.narrows ? timeStrip() : tab.command && wholeReportNotice("This tab", tab.command);
    fill(byId("panel"), !tab.empty && reach, content).setAttribute("aria-labelledby", `tab-${tab.id}`);
    byId(`tab-${tab.id}`).scrollIntoView({ block: "nearest", inline: "nearest" });
    window.scrollTo(0, 0);
    measureFrame();
    shown();
    if (scrolls) scrollers().forEach((element, index) => (element.scrollTop = scrolls[index] || 0));
    if (focused && byId(focused)) byId(focused).focus({ preventScroll: true });
    noteVisit();
}

/** Creates the tabs. */
function addTabs() {
    for (const { id, label, empty } of TABS) {
        const attributes = { id: `tab-${id}`, role: "tab", "aria-controls": "panel", title: empty ? "No data" : null };
        byId("tabs").append(make(empty ? "a.empty" : "a", attributes, label));
    }
    roveWithArrows(byId("tabs"), "a", ["ArrowLeft", "ArrowRight"]);
}

/** The browser would restore a position before the tab is there. */
function keepScrolls() {
    let timer = 0;
    const whenAtRest = () => {
        clearTimeout(timer);
        timer = setTimeout(saveScrolls, SCROLL_REST_MS);
    };
    history.scrollRestoration = "manual";
    window.addEventListener("scroll", whenAtRest, true);
    window.addEventListener("click", ({ target }) => target.closest("a") && saveScrolls(), true);
    for (const type of ["leaving", "beforeunload"]) window.addEventListener(type, saveScrolls);
    window.addEventListener("remembered", noteVisit);
}

/** Says what was recorded, when and where. */
function describeSubject() {
    const { started, host, arch, cpu_count: cpus, cpu_model: model, inputs } = sectionOf("info").members;
    const when = started && started.replace("T", " ").replace("Z", " UTC");
    const files = Array.from(new Set(inputs.map(({ file }) => file)));
    const facts = files.length > 1 ? files : [when, host, arch, cpus && counted(cpus, "CPU"), model];
    const simulated = report.warnings.some(({ code }) => code === "simulated");
    fill(byId("title"), report.title).title = report.title;
    fill(
        byId("subtitle"),
        simulated && make("span.badge.simulated", null, "simulated"),
        !report.recording.complete && make("span.badge.simulated", null, "incomplete"),
        facts.filter(Boolean).join(" · "),
    );
    fill(byId("footer"), `Written by kreport ${report.version}. A dash is a figure that was not measured.`);
}

/** The theme follows the system's until the button is pressed. */
function addThemeSwitch() {
    const prefersDark = window.matchMedia("(prefers-color-scheme: dark)");
    const apply = (dark) => {
        document.documentElement.dataset.theme = dark ? "dark" : "light";
        fill(byId("theme"), dark ? "Light theme" : "Dark theme");
    };
    byId("theme").addEventListener("click", () => apply(document.documentElement.dataset.theme !== "dark"));
    prefersDark.addEventListener("change", () => apply(prefersDark.matches));
    apply(prefersDark.matches);
}

/**
 * @param {KeyboardEvent} event
 */
function followKey(event) {
    const search = document.querySelector(".toolbar input");
    const reset = document.querySelector(".toolbar .reset");
    if (event.key === "Escape" && reset) reset.click();
    if (event.key !== "/" || !search || event.target === search) return;
    event.preventDefault();
    search.focus();
}

describeSubject();
addThemeSwitch();
addTabs();
keepScrolls();
followRoute();
window.addEventListener("hashchange", followRoute);
window.addEventListener("resize", measureFrame);
window.addEventListener("keydown", followKey);
