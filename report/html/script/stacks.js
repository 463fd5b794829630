/* The stacks, as page_tree.h writes them, and the sums that hotspots and tree make of them. */
/* global report, digitReader, placeOf */
/* exported stackTree, functionRows, tallyPlaces, neighboursOf, coveredBy, NO_FUNCTION */
"use strict";

/**
 * @typedef {{id: number, inlined: boolean, file: ?string, line: ?number, module: number}} Place -
 *     a line of the function with that id
 * @typedef {Object} StackTree - a node for each place of each stack. 0 is the root, and parents come first
 * @property {Array<Place>} places
 * @property {Int32Array} nodeOfStack
 * @property {Int32Array} placeAt - by node, as are the rest
 * @property {Int32Array} functionAt
 * @property {Int32Array} parentOf
 * @property {Int32Array} firstChild - or 0
 * @property {Int32Array} nextSibling - or 0
 * @typedef {{self: Float64Array, total: Float64Array}} NodeSums
 */

const NO_FUNCTION = -1;

const functionRows = new Map(report.functions.map((row) => [row.id, { ...row, place: placeOf(row) || null }]));

/**
 * @param {function(): number} next
 * @returns {Place}
 */
function readPlace(next) {
    const twice = next();
    return { id: twice >> 1, inlined: twice % 2 === 1, file: report.files[next()], line: next() || null, module: next() };
}

/**
 * @param {function(): number} next
 * @param {number} frameCount
 * @returns {{parents: Int32Array, frames: Int32Array}} by stack
 */
function readStacks(next, frameCount) {
    const parents = new Int32Array(next());
    const frames = new Int32Array(parents.length);
    const lastCallees = new Int32Array(frameCount);
    for (let stack = 1; stack < parents.length; stack++) {
        const twice = next();
        parents[stack] = stack - (twice % 2 ? next() : 1);
        const caller = frames[parents[stack]];
        frames[stack] = lastCallees[caller] = twice >> 1 || lastCallees[caller];
    }
    return { parents, frames };
}

/**
 * @returns {StackTree}
 */
function readStackTree() {
    const next = digitReader("stack-tree");
    const listOf = (read) => Array.from({ length: next() }, () => read(next));
    const places = listOf(readPlace);
    const framePlaces = [[], ...listOf(() => listOf(next))];
    const { parents, frames } = readStacks(next, framePlaces.length);
    const count = frames.reduce((sum, frame) => sum + framePlaces[frame].length, 1);
    const [placeAt, functionAt, parentOf, firstChild, nextSibling] = Array.from({ length: 5 }, () => new Int32Array(count));
    const nodeOfStack = new Int32Array(parents.length);
    functionAt[0] = NO_FUNCTION;
    for (let stack = 1, node = 1; stack < parents.length; stack++) {
        let parent = nodeOfStack[parents[stack]];
        for (const place of framePlaces[frames[stack]]) {
            placeAt[node] = place;
            functionAt[node] = places[place].id;
            parentOf[node] = parent;
            nextSibling[node] = firstChild[parent];
            parent = firstChild[parent] = node++;
        }
        nodeOfStack[stack] = parent;
    }
    return { places, nodeOfStack, placeAt, functionAt, parentOf, firstChild, nextSibling };
}

const stackTree = readStackTree();

/**
 * Visits the nodes that have a cost, depth first.
 * @param {NodeSums} sums
 * @param {function(number): boolean} enter - says whether to go below the node
 * @param {function(number)} [leave]
 */
function walkNodes({ total }, enter, leave = () => {}) {
    const { parentOf, firstChild, nextSibling } = stackTree;
    for (let node = firstChild[0]; node; ) {
        if (total[node] && enter(node) && firstChild[node]) {
            node = firstChild[node];
            continue;
        }
        for (; node; node = parentOf[node]) {
            if (total[node]) leave(node);
            if (nextSibling[node]) break;
        }
        node = nextSibling[node];
    }
}

/**
 * A stack counts once towards a total, however often the key is in it.
 * @param {NodeSums} sums
 * @param {function(Place): *} keyOf
 * @returns {Array<{place: Place, self: number, total: number}>} one for each key with a cost
 */
function tallyPlaces(sums, keyOf) {
    const { places, placeAt } = stackTree;
    const byKey = new Map();
    const tallies = places.map((place) => {
        const key = keyOf(place);
        if (!byKey.has(key)) byKey.set(key, { place, self: 0, total: 0, open: 0 });
        return byKey.get(key);
    });
    const enter = (node) => {
        const tally = tallies[placeAt[node]];
        tally.self += sums.self[node];
        if (!tally.open++) tally.total += sums.total[node];
        return true;
    };
    walkNodes(sums, enter, (node) => tallies[placeAt[node]].open--);
    return Array.from(byKey.values()).filter(({ total }) => total);
}

/**
 * As the second level of `kreport tree FUNCTION` has them, with --callers and without.
 * @param {NodeSums} sums
 * @param {number} id - of the function
 * @returns {{callers: Array<Row>, callees: Array<Row>}} each with `id`, `total` and `inlined`
 */
function neighboursOf(sums, id) {
    const { places, placeAt, functionAt, parentOf, firstChild, nextSibling } = stackTree;
    const [callers, callees] = [new Map(), new Map()];
    const add = (calls, other, callee) => {
        if (!other || !sums.total[callee]) return;
        const { total = 0, inlined = true } = calls.get(functionAt[other]) || {};
        const call = { id: functionAt[other], total: total + sums.total[callee], inlined: inlined && places[placeAt[callee]].inlined };
        calls.set(call.id, call);
    };
    walkNodes(sums, (node) => {
        if (functionAt[node] !== id) return true;
        add(callers, parentOf[node], node);
        for (let child = firstChild[node]; child; child = nextSibling[child]) add(callees, child, child);
        return false;
    });
    const ranked = (calls) => Array.from(calls.values()).sort((a, b) => b.total - a.total || a.id - b.id);
    return { callers: ranked(callers), callees: ranked(callees) };
}

/**
 * @param {NodeSums} sums
 * @param {Set<number>} ids - of functions
 * @returns {number} the cost of the stacks that have any of them, which --focus would leave
 */
function coveredBy(sums, ids) {
    let covered = 0;
    walkNodes(sums, (node) => {
        const matches = ids.has(stackTree.functionAt[node]);
        if (matches) covered += sums.total[node];
        return !matches;
    });
    return covered;
}
