// Makes and runs 30 functions, one after the other. Collecting each frees its address for the next.
for (let number = 0; number < 30; number++) {
    // eslint-disable-next-line no-new-func
    const spin = new Function(`return function generation${number}(count) {
        let seed = ${number};
        for (let i = 0; i < count; i++)
            seed = (seed * 31 + i) | 0;
        return seed;
    }`)();
    const end = process.cpuUsage().user + 20000;
    while (process.cpuUsage().user < end)
        spin(200000);
    global.gc();
}
