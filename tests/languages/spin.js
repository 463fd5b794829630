// Spends half a second of CPU time in inner(), under outer().
function inner(seed) {
    for (let i = 0; i < 1e6; i++)
        seed = (seed * 31 + i) | 0;
    return seed;
}

function outer() {
    let seed = 1;
    const end = process.cpuUsage().user + 500000;
    while (process.cpuUsage().user < end)
        seed = inner(seed);
    return seed;
}

outer();
console.log(process.pid);
