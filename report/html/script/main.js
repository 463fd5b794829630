/* The header and the tabs. The address's fragment says what is shown, so Back and links work. */
/* global report, make, fill, routeTo, roveWithArrows, counted, overviewPanel, functionsPanel,
   flamePanel, codePanel, callGraphPanel, locksPanel, waitsPanel, threadsPanel, topdownPanel, branchesPanel,
   memoryErrorsPanel, heapPanel, gcPanel, leaksPanel, ioPanel, systemPanel, recordingPanel */
"use strict";

/* A tab without data is dimmed, and says how to record it. */
const TABS = [
    { id: "overview", label: "Overview", build: overviewPanel },
    { id: "functions", label: "Functions", build: functionsPanel, empty: report.functions.missing },
    { id: "flame", label: "Flame graph", build: flamePanel, empty: !document.querySelector("template[id^=flame]") },
    { id: "code", label: "Code", build: codePanel, empty: !report.listings.length },
    { id: "callgraph", label: "Call graph", build: callGraphPanel, empty: !document.getElementById("call-graph") },
    { id: "locks", label: "Locks", build: locksPanel, empty: report.locks.missing },
    { id: "waits", label: "Waits", build: waitsPanel, empty: report.waits.missing },
    { id: "threads", label: "Threads", build: threadsPanel, empty: report.lives.missing },
    { id: "topdown", label: "Top-down", build: topdownPanel, empty: report.topdown.missing },
    { id: "branches", label: "Branches", build: branchesPanel, empty: report.branches.missing },
    ...(report.gc.missing ? [] : [{ id: "gc", label: "GC", build: gcPanel }]),
    ...(report.heap.missing ? [] : [{ id: "heap", label: "Heap", build: heapPanel }]),
    ...(report.leaks.missing ? [] : [{ id: "leaks", label: "Leaks", build: leaksPanel }]),
    ...(report.memory_errors.missing ? [] : [{ id: "errors", label: "Memory errors", build: memoryErrorsPanel }]),
    ...(report.io.missing && report.io_devices.missing ? [] : [{ id: "io", label: "I/O", build: ioPanel }]),
    { id: "system", label: "System", build: systemPanel, empty: report.system.missing },
    { id: "recording", label: "Recording", build: recordingPanel },
];

const byId = (id) => document.getElementById(id);
const panels = new Map();

/** Shows the tab that the fragment names, building it the first time. */
function followRoute() {
    const [id, query] = location.hash.slice(1).split("?");
    const chosen = TABS.find((tab) => tab.id === id) || TABS[0];
    const wasHidden = byId(`panel-${chosen.id}`).hidden;
    for (const tab of TABS) {
        byId(`tab-${tab.id}`).setAttribute("aria-selected", tab === chosen);
        byId(`tab-${tab.id}`).tabIndex = tab === chosen ? 0 : -1;
        byId(`panel-${tab.id}`).hidden = tab !== chosen;
    }
    if (!panels.has(chosen)) {
        panels.set(chosen, chosen.build());
        fill(byId(`panel-${chosen.id}`), panels.get(chosen).content);
    }
    if (wasHidden) window.scrollTo(0, 0);
    const { show } = panels.get(chosen);
    if (show) show(new URLSearchParams(query));
}

/** Creates the tabs, and an empty panel for each. */
function addTabs() {
    for (const { id, label, empty } of TABS) {
        const tab = { id: `tab-${id}`, role: "tab", href: routeTo(id), "aria-controls": `panel-${id}` };
        byId("tabs").append(make(empty ? "a.empty" : "a", { ...tab, title: empty ? "No data" : null }, label));
        byId("panels").append(make("div", { id: `panel-${id}`, role: "tabpanel", "aria-labelledby": tab.id, hidden: "" }));
    }
    roveWithArrows(byId("tabs"), "a", ["ArrowLeft", "ArrowRight"]);
}

/** Says what was recorded, when and where. */
function describeSubject() {
    const { started, host, arch, cpu_count: cpus, cpu_model: model, inputs } = report.info.members;
    const when = started && started.replace("T", " ").replace("Z", " UTC");
    const facts = inputs.length > 1 ? inputs.map(({ file }) => file) : [when, host, arch, cpus && counted(cpus, "CPU"), model];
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
function focusSearch(event) {
    const search = document.querySelector("[role=tabpanel]:not([hidden]) .toolbar input");
    if (event.key !== "/" || !search || event.target === search) return;
    event.preventDefault();
    search.focus();
}

describeSubject();
addThemeSwitch();
addTabs();
followRoute();
window.addEventListener("hashchange", followRoute);
window.addEventListener("keydown", focusSearch);
