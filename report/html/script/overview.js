/* The first tab: the main figures, the advice, the timeline and the hottest code. */
/* global report, sectionOf, TABS, timeSteps, threadRows, sampledMeasure, measureNamed, currentPart, isNarrowed,
   withCosts, commandNote, wholeReportNotice, hotspotRows, make, card, prose, note, notices, tiles, link, routeTo,
   listingOf, functionLink, placeLink, format, present, capitalised, counted, DataTable, timelineCard, viewPanel */
/* exported overviewPanel */
"use strict";

/* The tab that shows what a view does, where their names differ. */
const TAB_OF_VIEW = {
    hotspots: "functions",
    tree: "functions",
    info: "recording",
    timeline: "system",
};
const ENDINGS = {
    duration: "the time given with -d was up",
    signal: "krecord was told to stop",
    "size-limit": "the file reached its size limit",
    error: "of an error",
};
const TRUST_MEANINGS = {
    lost: "dropped by the kernel",
    throttled: "sampling was paused",
    truncated: "the stack stops short",
    stitched: "the stack's root is borrowed",
    unresolved: "in code without a name",
};

/**
 * @param {Row} finding
 * @returns {string} the route to its evidence
 */
function evidenceOf(finding) {
    const { view, lock, file, line } = finding;
    const whole = { time: null, pid: null, tid: null };
    if (TABS.some(({ id }) => id === view)) return routeTo(view, { ...whole, lock, name: finding.function, line });
    const listing = !(view in TAB_OF_VIEW) && listingOf(finding);
    if (listing) return routeTo("code", { ...whole, id: listing.id, file, line });
    return routeTo(TAB_OF_VIEW[view] || "functions", { ...whole, name: finding.function });
}

/**
 * @param {Row} finding
 * @returns {HTMLElement}
 */
function findingItem(finding) {
    const line = (label, ...content) => [make("dt", null, label), make("dd", null, content.map(prose))];
    const stake = present(finding.at_stake_ns) && [make("b", null, format("duration", finding.at_stake_ns)), " at stake"];
    return make(
        "li.finding",
        { "data-severity": finding.severity, "data-rule": finding.rule },
        make("div.rank", null, make("span.badge", null, finding.severity), make("span", null, stake)),
        make(
            "div",
            null,
            make("h3", null, finding.finding),
            make(
                "dl.fields",
                null,
                line("Evidence", finding.evidence),
                finding.function && line("Where", functionLink(finding), finding.file && " at ", placeLink(finding)),
                line("Try", finding.suggestion),
            ),
            make("p.actions", null, make("a.button.evidence", { href: evidenceOf(finding) }, "Show the evidence"), finding.command && make("code", null, prose(finding.command))),
        ),
    );
}

/**
 * @returns {HTMLElement}
 */
function adviceCard() {
    const { rows, members, footnotes, missing } = sectionOf("advice");
    if (missing) return card("Advice", null, note(`No advice: ${missing}.`));
    const unchecked = footnotes.filter((text) => text.startsWith("Not checked without"));
    const verdict = members.doubt
        ? make("p.notice", null, prose(`No rule applies, but that is no all-clear. ${members.doubt}`))
        : make("p.all-clear", null, "The rules that could be checked found nothing.");
    return card(
        "Advice",
        rows.length > 1 && `${counted(rows.length, "finding")}, by the time at stake`,
        wholeReportNotice("Advice", "kreport advice"),
        rows.length ? make("ol.findings", null, rows.map(findingItem)) : verdict,
        footnotes.filter((text) => !unchecked.includes(text)).map((text) => note(text)),
        unchecked.length > 0 && make("details.unchecked", null, make("summary", null, "What could not be checked"), unchecked.map((text) => note(text))),
    );
}

/**
 * @returns {Array<Array<*>>} for tiles(): what was measured of the recording as a whole, which no filter changes
 */
function recordingFigures() {
    const { members } = sectionOf("summary");
    const runTime = members.columns.find(({ key }) => key === "duration_ns").heading;
    return [
        [runTime, "duration", members.duration_ns],
        ["Each run", "duration", members.mean_run_ns],
        ["CPU time", "duration", members.cpu_time_ns],
        ["CPUs busy", "real", members.cpus_busy],
        ["Instructions a cycle", "real", members.ipc],
        ["Paused", "duration", members.paused_ns],
    ].filter(([, , value]) => present(value));
}

/**
 * @param {boolean} isFiltered
 * @returns {Array<Array<*>>} for tiles(): what follows the filters
 */
function partFigures(isFiltered) {
    const part = currentPart();
    const costsOf = (measure) => (measure && measure.canNarrowTo(part) ? measure.within(part) : {});
    const [sampled, locks, waits] = [sampledMeasure, measureNamed("lock"), measureNamed("wait")].map(costsOf);
    const { is_cpu_time: isCpuTime, is_amount: isAmount, title, event, type } = sampledMeasure || {};
    const branches = (!isNarrowed(part) && sectionOf("branches").members) || {};
    const steps = timeSteps.slice(...(part.steps ? [part.steps.first, part.steps.last + 1] : []));
    return [
        isFiltered && steps.length > 0 && ["Time", "duration", steps.reduce((sum, step) => sum + step.duration_ns, 0)],
        (isAmount || (isCpuTime && isFiltered)) && [isCpuTime ? "CPU time, sampled" : title, type, sampled.shown],
        sampled.isCounted && [event === "samples" ? "Samples" : `Samples of ${event}`, "count", sampled.shownSamples],
        [branches.source === "simulated" ? "Mispredicted, simulated" : "Mispredicted", "percent", branches.mispredict_pct],
        ["Lock waits", "duration", locks.shown, "summed over threads"],
        ["Off the CPU", "duration", waits.shown, "summed over threads"],
    ].filter((figure) => figure && present(figure[2]));
}

/**
 * @returns {Content} under filters, every tile follows them
 */
function headline() {
    const isFiltered = report.words.narrows || report.words.hides || isNarrowed(currentPart());
    if (!isFiltered) return tiles([...recordingFigures(), ...partFigures(false)]);
    const whole = recordingFigures().map(([label, type, value]) => `${label} ${format(type, value)}`);
    return [tiles(partFigures(true)), whole.length > 0 && note(`These follow the filters. The whole recording: ${whole.join(" · ")}.`)];
}

/**
 * @returns {Content} how it ended, unless its target simply did
 */
function endings() {
    const { inputs } = sectionOf("info").members;
    const last = inputs[inputs.length - 1];
    const input = inputs.filter((each) => each.ended in ENDINGS).pop() || last;
    const { file, ended, command, duration_ns: durationNs, exit_status: status } = input;
    if (!(ended in ENDINGS)) return status > 0 && make("p.notice", null, `The command ended with exit status ${status}.`);
    const text = `The recording ${input === last ? "" : `${file} `}${inputs.length > 1 ? "ended" : `ended after ${format("duration", durationNs)},`} because ${ENDINGS[ended]}.`;
    const isCut = command.length > 0 || ended === "size-limit" || ended === "error";
    return isCut ? make("p.notice.ending", null, make("b", null, "Cut short. "), `${text} It covers only the start of the run.`) : make("p.note.ending", null, text);
}

/**
 * @param {string} heading
 * @param {Costs} costs
 * @param {string} by
 * @param {string} choice - as the functions tab names that in the address
 * @returns {Content}
 */
function topCard(heading, costs, by, choice) {
    const rows = hotspotRows(costs, by);
    const keys = ["self_pct", "self", by, ...({ function: ["total_pct", "module"], thread: ["tid"], process: ["pid"] }[by] || [])];
    const columns = rows.columns.filter(({ key }) => keys.includes(key));
    const shown = rows.filter(({ self }) => self).slice(0, by === "function" ? 12 : 4);
    return card(heading, link(routeTo("functions", { by: choice }), "Show all"), new DataTable(shown, { columns, quiet: true }).element);
}

/**
 * @param {Costs} costs
 * @returns {Content}
 */
function topCards(costs) {
    const several = costs.groups("threads", (id) => threadRows.get(id).leader).length > 1;
    const who = several ? topCard("Top processes", costs, "process", "processes") : topCard("Top threads", costs, "thread", "threads");
    const others = make("div", null, topCard("Top modules", costs, "module", "modules"), !sectionOf("hotspots", "thread").missing && who);
    return make("div.split", null, topCard("Top functions", costs, "function", null), others);
}

/**
 * @returns {Content}
 */
function jvmCard() {
    const { jvm } = sectionOf("summary").members;
    if (!jvm) return null;
    const headings = { application: "Application", gc: "GC", jit: "JIT compiler", other: "The rest of the JVM" };
    return card("The JVM's CPU time", `Shares of its samples${isNarrowed(currentPart()) ? " in the whole report" : ""}`, tiles(jvm.map(({ part, pct }) => [headings[part], "percent", pct])));
}

/**
 * @returns {HTMLElement}
 */
function trustCard() {
    const { trust } = sectionOf("summary").members;
    const doubts = trust.filter(({ remedy }) => remedy);
    return card(
        "How far to trust it",
        "Shares of all the samples in the recording",
        tiles(trust.map(({ measure, pct }) => [capitalised(measure), "percent", pct, TRUST_MEANINGS[measure]])),
        doubts.map(({ measure, pct, remedy }) => make("p.notice", null, `${format("percent", pct)} ${measure}: ${remedy}`)),
    );
}

/**
 * @returns {Panel}
 */
function overviewPanel() {
    const narrowed = isNarrowed(currentPart());
    const isLoadTest = !sampledMeasure && sectionOf("advice").missing && !sectionOf("capacity").missing;
    if (isLoadTest) return { content: [notices(report.warnings), headline(), viewPanel("capacity").content] };
    const content = [
        notices(report.warnings),
        endings(),
        headline(),
        sampledMeasure && sampledMeasure.unsampled && note(`${capitalised(sampledMeasure.unsampled)}.`),
        !sampledMeasure && note(`No profile: ${sectionOf("hotspots").missing}.`),
        !narrowed && adviceCard(),
        timelineCard(),
        sampledMeasure && withCosts(sampledMeasure, "kreport hotspots", topCards),
        narrowed && adviceCard(),
        jvmCard(),
        sampledMeasure && trustCard(),
        narrowed && commandNote("kreport html -o part.html", sampledMeasure),
    ];
    return { content };
}
