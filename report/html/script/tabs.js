/* Which tabs there are. */
/* global report, viewNamed, measures, hasProcesses, capitalised, viewPanel, overviewPanel, functionsPanel, flamePanel,
   processesPanel, codePanel, callGraphPanel, locksPanel, waitsPanel, threadsPanel, topdownPanel, branchesPanel,
   memoryErrorsPanel, heapPanel, gcPanel, ioPanel, leaksPanel, systemPanel, recordingPanel */
/* exported TABS */
"use strict";

/**
 * @typedef {Object} Tab
 * @property {string} id
 * @property {string} label
 * @property {function(): Panel} build
 * @property {boolean} [empty] - it is dimmed, and says how to record its data
 * @property {boolean} [narrows] - to the part in the address
 * @property {boolean} [rearranges] - when it is narrowed, so that its scroll position means nothing
 * @property {string} [command] - else: the start of the command that would
 */

/* What these show is in the first tabs. */
const VIEWS_WITHOUT_TABS = ["summary", "hotspots", "timeline", "advice", "info"];

/*
 * Any other view gets a tab when it has data, named as the view and drawn by viewPanel(). A line here
 * changes that. With `always`, the tab is there without data too.
 */
const VIEW_TABS = {
    locks: { build: locksPanel, always: true, narrows: true },
    waits: { build: waitsPanel, always: true, narrows: true },
    threads: { build: threadsPanel, always: true },
    topdown: { label: "Top-down", build: topdownPanel, always: true },
    branches: { build: branchesPanel, always: true },
    heap: { build: heapPanel },
    leaks: { build: leaksPanel },
    "memory-errors": { build: memoryErrorsPanel },
    gc: { label: "GC", build: gcPanel },
    io: { label: "I/O", build: ioPanel },
    stat: { label: "Runs" },
    system: { build: systemPanel, always: true },
};

/**
 * @param {string} name - of a view
 * @returns {Tab}
 */
function tabOfView(name) {
    const empty = viewNamed(name).sections.every(({ missing }) => missing);
    const label = capitalised(name.replace("-", " "));
    return { id: name, label, build: () => viewPanel(name), empty, command: `kreport ${name}`, ...VIEW_TABS[name] };
}

const TABS = [
    { id: "overview", label: "Overview", build: overviewPanel, rearranges: true },
    { id: "functions", label: "Functions", build: functionsPanel, empty: !measures.length, narrows: true },
    { id: "flame", label: "Flame graph", build: flamePanel, empty: !measures.length, narrows: true },
    { id: "processes", label: "Processes", build: processesPanel, empty: !hasProcesses, narrows: true },
    { id: "code", label: "Code", build: codePanel, empty: !report.listings.length, command: "kannotate" },
    { id: "callgraph", label: "Call graph", build: callGraphPanel, empty: !document.getElementById("call-graph"), command: "kannotate callgraph -o graph.svg" },
    ...report.views
        .filter(({ name }) => !VIEWS_WITHOUT_TABS.includes(name))
        .map(({ name }) => tabOfView(name))
        .filter(({ empty, always }) => always || !empty),
    { id: "recording", label: "Recording", build: recordingPanel },
].sort((a, b) => Boolean(a.empty) - Boolean(b.empty));
