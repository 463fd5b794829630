#include "common/locks/sites.h"

#include "common/base/text.h"
#include "common/locks/functions.h"
#include "common/render/short_name.h"

enum verdict {
    UNDECIDED,
    OWN,
    LIBRARY
};

/* clang-format off */
static const char *const c_library_modules[] = {
    "libc.so", "libc-2", "libpthread", "librt.so", "librt-2", "ld-linux", "ld-2", "ld-musl",
    "libkrecord-",
};

static const char *const runtime_modules[] = {
    "libstdc++", "libc++", "libgcc_s", "libgomp", "libomp", "libiomp", "libstd-",
    "libjvm.so",
};

static const char *const library_functions[] = {
    /* C++ and Rust */
    "std::", "__gnu_cxx::", "__gthread_", "__glibcxx_", "__cxa_guard_", "__libcpp_", "<std::",
    "core::", "<core::", "parking_lot", "<parking_lot", "lock_api::", "<lock_api::",
    /* the compiler's outlined atomics */
    "__aarch64_cas", "__aarch64_swp", "__aarch64_ld",
    /* Go and libuv */
    "runtime.futex", "uv_mutex_", "uv_rwlock_", "uv_cond_", "uv_sem_", "uv__sem_",
    /* HotSpot */
    "os::Platform", "PlatformEvent::", "PlatformMonitor::", "Parker::", "PosixSemaphore::",
    "Monitor::wait", "ObjectMonitor::", "ObjectSynchronizer::", "InterpreterRuntime::monitor",
    "SharedRuntime::complete_monitor", "SharedRuntime::monitor_", "Runtime1::monitor",
    "sun.misc.Unsafe.", "jdk.internal.misc.Unsafe.", "java.util.concurrent.locks.",
    "java.util.concurrent.Semaphore", "java.lang.Object.wait", "java.lang.Object.notify",
    /* CPython */
    "take_gil", "drop_gil", "PyCOND_", "PyMUTEX_", "ThreadHandle_join",
    /* statically linked C libraries */
    "__lll_", "lll_", "__futex_", "futex_abstimed_wait", "do_futex_wait", "__pthread_", "___pthread_", "__GI_", "__libc_",
    "__condvar_", "__new_sem_", "___sem_", "__clock_nanosleep", "__nanosleep", "__sleep",
    "__syscall", "__internal_syscall", "gomp_", "GOMP_", "omp_set_", "omp_unset_", "__kmp",
};

/* The sources of code that is inlined into its callers. */
static const char *const library_directories[] = {"/include/c++/", "/rustc/", "/sysdeps/"};
/* clang-format on */

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (string_starts_with(text, prefixes[i]))
            return true;
    return false;
}

bool name_is_lock_library(const char *function)
{
    AUTO_BUFFER struct buffer buffer = {0};
    bare_name_append(&buffer, function);
    const char *bare = buffer_string(&buffer);
    return standard_function_find(bare) || string_equal(bare, "syscall") ||
           string_ends_with(function, "@plt") ||
           starts_with_any(bare, library_functions, ARRAY_COUNT(library_functions));
}

static bool is_runtime(const struct module *module)
{
    return starts_with_any(module->name, runtime_modules, ARRAY_COUNT(runtime_modules)) ||
           strstr(module->path, "/lib-dynload/");
}

static bool is_pythons_own(const struct profile *profile, const struct function *function)
{
    const char *path = profile->files.items[function->file].path;
    return function->language == LANGUAGE_PYTHON && path &&
           (string_starts_with(path, "<frozen ") ||
            ((strstr(path, "/lib/python3.") || strstr(path, "/lib64/python3.")) &&
             !strstr(path, "-packages/")));
}

static bool is_library(const struct profile *profile, const struct function *function)
{
    const struct module *module = &profile->modules.items[function->module];
    if (module->kind == MODULE_KERNEL || module->kind == MODULE_VDSO ||
        string_equal(module->name, "[jvm stubs]") || is_runtime(module) ||
        is_pythons_own(profile, function) ||
        starts_with_any(module->name, c_library_modules, ARRAY_COUNT(c_library_modules)))
        return true;
    const char *path = profile->files.items[function->file].path;
    for (size_t i = 0; path && i < ARRAY_COUNT(library_directories); i++)
        if (strstr(path, library_directories[i]))
            return true;
    return name_is_lock_library(function->name);
}

void site_finder_init(struct site_finder *finder, const struct profile *profile)
{
    *finder = (struct site_finder){profile, {0}, NEW_ARRAY(uint8_t, profile->functions.count)};
}

void site_finder_deinit(struct site_finder *finder)
{
    id_map_deinit(&finder->by_stack);
    free(finder->verdicts);
}

bool site_is_own(struct site_finder *finder, uint32_t location)
{
    const struct profile *profile = finder->profile;
    const uint32_t function = profile->locations.items[location].function;
    if (function < FUNCTION_FIRST_REAL)
        return false;
    if (finder->verdicts[function] == UNDECIDED)
        finder->verdicts[function] =
            is_library(profile, &profile->functions.items[function]) ? LIBRARY : OWN;
    return finder->verdicts[function] == OWN;
}

static bool is_lock_of_jvm(const struct profile *profile, const struct module *module,
                           uint32_t location)
{
    const uint32_t function = profile->locations.items[location].function;
    return string_equal(module->name, "libjvm.so") &&
           name_is_lock_library(profile->functions.items[function].name);
}

/* A runtime's own thread has none of the program's code. The runtime then says more than libc. */
static uint32_t find_site(struct site_finder *finder, uint32_t stack)
{
    const struct profile *profile = finder->profile;
    uint32_t in_user_code = 0, in_runtime = 0;
    for (; stack > STACK_DAMAGED; stack = profile->stacks.items[stack].parent) {
        const struct frame *frame = stack_frame(profile, stack);
        for (uint32_t level = 0; level < frame->location_count; level++)
            if (site_is_own(finder, frame->first_location + level))
                return frame->first_location + level;
        const struct module *module = &profile->modules.items[frame->module];
        const uint32_t outermost = frame->first_location + frame->location_count - 1;
        if (!in_user_code && module->kind != MODULE_KERNEL)
            in_user_code = outermost;
        const uint32_t function = profile->locations.items[outermost].function;
        if (!in_runtime && (is_pythons_own(profile, &profile->functions.items[function]) ||
                            (is_runtime(module) && !is_lock_of_jvm(profile, module, outermost))))
            in_runtime = outermost;
    }
    return in_runtime ? in_runtime : in_user_code;
}

uint32_t site_of_stack(struct site_finder *finder, uint32_t stack)
{
    const uint32_t known = id_map_get(&finder->by_stack, stack);
    return (known ? known : id_map_intern(&finder->by_stack, stack, find_site(finder, stack) + 1)) -
           1;
}

void site_finder_place(struct site_finder *finder, uint32_t stack, uint32_t location)
{
    id_map_set(&finder->by_stack, stack, location + 1);
}

void locations_to_site(struct site_finder *finder, uint32_t stack, u32_vector *locations)
{
    const uint32_t site = site_of_stack(finder, stack);
    stack_locations(finder->profile, stack, locations);
    while (locations->count && *vector_last(locations) != site)
        locations->count--;
}

uint32_t named_function_of(struct site_finder *finder, uint32_t stack)
{
    const struct profile *profile = finder->profile;
    AUTO_VECTOR u32_vector locations = {0};
    locations_to_site(finder, stack, &locations);
    for (size_t i = locations.count; i-- > 0;) {
        const uint32_t function = site_at(profile, locations.items[i]).function;
        if (!(profile->functions.items[function].flags & FUNCTION_UNNAMED) &&
            site_is_own(finder, locations.items[i]))
            return function;
    }
    return 0;
}
