#include "common/naming/jit_runtimes.h"

#include "common/base/file.h"

#include <fnmatch.h>

/* Of two in one process, the earlier is likelier to have made the code. CPython is last. */
static const struct jit_runtime runtimes[] = {
    {{"libjvm.so"},
     "Where a JVM's memory is not read, run it with -XX:+UnlockDiagnosticVMOptions "
     "-XX:+DumpPerfMapAtExit, or run 'jcmd PID Compiler.perfmap' while recording"},
    {{"node", "nodejs", "libnode.so*"},
     "Run node with --perf-prof, or for names alone --perf-basic-prof, "
     "and with --interpreted-frames-native-stack"},
    {{"deno"}, "Run deno with --v8-flags=--perf-prof"},
    {{"libcoreclr.so"}, "Run .NET with DOTNET_PerfMapEnabled=1 in its environment"},
    {{"mono", "mono-sgen", "libmonosgen-*"}, "Run mono with --jitmap"},
    {{"beam.smp"}, "Run erl with +JPperf true"},
    {{"julia", "libjulia.so*"}, "Run julia with ENABLE_JITPROFILING=1 in its environment"},
    {{"llvmjit.so"}, "Connect to PostgreSQL with PGOPTIONS='-c jit_profiling_support=on'"},
    {{"luajit", "luajit-*", "libluajit-*"},
     "Use a LuaJIT that was built with -DLUAJIT_USE_PERFTOOLS"},
    {{"ruby", "ruby3*", "ruby4*", "libruby*"}, "Run ruby 3.3 or later with --yjit-perf"},
    {{"opcache.so", "php", "php8*", "php-fpm*"}, "Run PHP with -d opcache.jit_debug=16"},
    {{"wasmtime"}, "Run wasmtime with --profile=jitdump"},
    {{"qemu-*"}, "Run QEMU 8 or later with -jitdump"},
    {{"python", "python3", "python3.*", "libpython3.*"},
     "Python names the trampolines of -X perf by itself. Any other such code is its "
     "experimental JIT's, or an extension's, as of ctypes, cffi or Numba"},
};

static bool is_shown_by(const struct jit_runtime *runtime, const char *path)
{
    for (size_t i = 0; i < ARRAY_COUNT(runtime->files) && runtime->files[i]; i++)
        if (fnmatch(runtime->files[i], path_basename(path), 0) == 0)
            return true;
    return false;
}

const struct jit_runtime *jit_runtime_with(const struct jit_runtime *known, const char *path)
{
    const struct jit_runtime *end = known ?: runtimes + ARRAY_COUNT(runtimes);
    for (const struct jit_runtime *runtime = runtimes; runtime < end; runtime++)
        if (is_shown_by(runtime, path))
            return runtime;
    return known;
}

const char *jit_runtime_remedy(const struct jit_runtime *runtime)
{
    return runtime ? runtime->remedy
                   : "Have whatever generates it write that map or a jitdump file, as it would for "
                     "perf";
}

bool path_is_cpython(const char *path)
{
    return is_shown_by(&runtimes[ARRAY_COUNT(runtimes) - 1], path);
}
