// Spends CPU time in inner(), under outer(): half a second, and four times what node took to start.
function inner(seed) {
    for (let i = 0; i < 1e6; i++)
        seed = (seed * 31 + i) | 0;
    return seed;
}

function outer() {
    let seed = 1;
    const start = process.cpuUsage();
    const end = start.user + 500000 + 4 * (start.user + start.system);
    while (process.cpuUsage().user < end)
        seed = inner(seed);
    return seed;
}

outer();
console.log(process.pid);
