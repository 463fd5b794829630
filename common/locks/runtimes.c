#include "common/locks/runtimes.h"

#include "common/base/text.h"
#include "common/locks/functions.h"
#include "common/render/short_name.h"

static const struct runtime_row {
    struct runtime_sign sign;
    bool in_c_library; /* only there, as a program may have functions of these names */
    const char *names;
} rows[] = {
    /* The first row that matches any frame of a stack decides. */
    {{EVIDENCE_JOIN}, false, "PyThreadState_Clear,_PyThreadState_DeleteCurrent,JavaThread::exit,"},
    {{EVIDENCE_RUNTIME_LOCK, RUNTIME_LOCK_GIL}, false, "take_gil,drop_gil,"},
    {{EVIDENCE_RUNTIME_LOCK, RUNTIME_LOCK_MONITOR},
     false,
     "ObjectMonitor::enter*,ObjectMonitor::EnterI,ObjectMonitor::ReenterI,"
     "ObjectMonitor::reenter_internal,"},
    {{EVIDENCE_RUNTIME_LOCK, RUNTIME_LOCK_HEAP},
     true,
     "malloc,calloc,realloc,free,cfree,int_free*,int_malloc,arena_get*,mid_memalign,"},
    {{EVIDENCE_RUNTIME_LOCK, RUNTIME_LOCK_STREAM},
     true,
     "IO_*,lockfile,flockfile,fwrite,fread,fputs,fputc,putc,puts,putchar,fflush,fgets,getc,"
     "printf*,fprintf*,vfprintf*,"},
    {{EVIDENCE_RUNTIME_LOCK},
     false,
     "lll_lock_wait*,pthread_cond_signal,pthread_cond_broadcast,"
     "GOMP_critical_*,GOMP_atomic_start,gomp_mutex_lock_slow,omp_set_lock,"
     "omp_set_nest_lock,kmpc_critical*,runtime.lock2,std::sys::sync::mutex::*,"
     "std::sys::sync::rwlock::*,std::sys::unix::locks::futex_mutex::*,"
     "std::sys::unix::locks::futex_rwlock::*,parking_lot::raw_mutex::*,"
     "parking_lot::raw_rwlock::*,"},
    {{EVIDENCE_RUNTIME_RESULT},
     false,
     "GOMP_barrier*,GOMP_loop_end*,GOMP_sections_end*,GOMP_taskwait,gomp_team_barrier_wait*,"
     "gomp_team_end,kmpc_barrier,kmp_join_call,cxa_guard_acquire,pthread_once_slow,"
     "std::__atomic_futex_unsigned_base::*,std::__future_base::_State_baseV2::wait*,"
     "ThreadHandle_join,VMThread::execute,VMThread::wait_until_executed,SafepointSynchronize::*,"
     "SafepointMechanism::process*,WorkGang::run_task,WorkerThreads::run_task,"
     "Threads::destroy_vm,Thread.join,Thread.start,Future.result,"},
    {{EVIDENCE_SLEEP}, false, "JVM_Sleep*,"},
    {{EVIDENCE_RUNTIME_IDLE},
     false,
     "gomp_simple_barrier_wait,kmp_fork_barrier,runtime.sysmon,runtime.stopm,runtime.stoplockedm,"
     "runtime.findRunnable,runtime.findrunnable,runtime.templateThread,runtime.notetsleepg,"
     "GangWorker::loop,WorkerTaskDispatcher::worker_run_task,Monitor::wait*,os::signal_wait,"
     "ConcurrentGCThread::run,java.util.concurrent.ThreadPoolExecutor.getTask,"
     "java.util.concurrent.ForkJoinPool.awaitWork,java.util.TimerThread.mainLoop,"
     "java.lang.ref.ReferenceQueue.remove*,java.lang.ref.Reference.waitForReferencePendingList,"
     "java.lang.ref.Reference.tryHandlePending,"},
};

/* The first row is of wakers, and the others of waiters. */
#define ROW_OF_ENDINGS 0
#define NO_ROW ARRAY_COUNT(rows)

void runtime_signs_init(struct runtime_signs *signs, const struct profile *profile)
{
    *signs = (struct runtime_signs){profile, NEW_ARRAY(uint8_t, profile->functions.count)};
}

void runtime_signs_deinit(struct runtime_signs *signs)
{
    free(signs->by_function);
}

static size_t look_up(const struct profile *profile, const struct function *function)
{
    AUTO_BUFFER struct buffer bare = {0};
    bare_name_append(&bare, function->name);
    const char *whole = buffer_string(&bare), *name = public_name(whole);
    const char *module = profile->modules.items[function->module].name;
    const bool in_c_library = name != whole || string_starts_with(module, "libc.so") ||
                              string_starts_with(module, "libc-2") ||
                              string_starts_with(module, "ld-musl");
    size_t row = 0;
    while (row < NO_ROW &&
           !((in_c_library || !rows[row].in_c_library) &&
             (name_is_listed(rows[row].names, name) || name_is_listed(rows[row].names, whole))))
        row++;
    return row;
}

/* The first of the rows from `first` on that matches a frame. */
static size_t row_of_stack(struct runtime_signs *signs, uint32_t stack, size_t first)
{
    const struct profile *profile = signs->profile;
    AUTO_VECTOR u32_vector locations = {0};
    stack_locations(profile, stack, &locations);
    size_t best = NO_ROW;
    VECTOR_EACH (location, &locations) {
        const uint32_t function = profile->locations.items[*location].function;
        uint8_t *known = &signs->by_function[function];
        if (!*known)
            *known = (uint8_t)(look_up(profile, &profile->functions.items[function]) + 1);
        if (*known > first)
            best = MIN(best, *known - 1U);
    }
    return best;
}

/* Distributions strip libgomp. A thread that is in none of the program's code awaits a region. */
static bool rests_in_openmp(const struct profile *profile, uint32_t stack)
{
    bool in_openmp = false;
    for (; stack > STACK_DAMAGED; stack = profile->stacks.items[stack].parent) {
        const char *module = profile->modules.items[stack_frame(profile, stack)->module].name;
        if (string_starts_with(module, "libgomp"))
            in_openmp = true;
        else if (!string_starts_with(module, "libc") && !string_starts_with(module, "libpthread"))
            return false;
    }
    return in_openmp && stack == STACK_EMPTY;
}

/* A worker of Python's thread pool whose innermost Python function is its loop awaits a task. */
static bool rests_in_python_pool(const struct profile *profile, uint32_t stack)
{
    for (; stack > STACK_DAMAGED; stack = profile->stacks.items[stack].parent) {
        const struct location *location = frame_outermost(profile, stack_frame(profile, stack));
        const struct function *function = &profile->functions.items[location->function];
        const char *path = profile->files.items[function->file].path;
        if (function->language == LANGUAGE_PYTHON)
            return string_equal(function->name, "_worker") && path &&
                   string_ends_with(path, "/concurrent/futures/thread.py");
    }
    return false;
}

/* CPython's own functions are stripped too, but it exports the structure that holds the GIL. */
bool global_is_in_gil(const char *name)
{
    return string_starts_with(name, "_PyRuntime+");
}

struct runtime_sign runtime_sign_of_wait(struct runtime_signs *signs, uint32_t stack,
                                         const char *global)
{
    if (global && global_is_in_gil(global))
        return (struct runtime_sign){EVIDENCE_RUNTIME_LOCK, RUNTIME_LOCK_GIL};
    const size_t row = row_of_stack(signs, stack, ROW_OF_ENDINGS + 1);
    if (row != NO_ROW)
        return rows[row].sign;
    const bool rests =
        rests_in_openmp(signs->profile, stack) || rests_in_python_pool(signs->profile, stack);
    return (struct runtime_sign){rests ? EVIDENCE_RUNTIME_IDLE : EVIDENCE_NONE};
}

bool runtime_ends_thread(struct runtime_signs *signs, uint32_t stack)
{
    return row_of_stack(signs, stack, ROW_OF_ENDINGS) == ROW_OF_ENDINGS;
}

enum runtime_lock runtime_lock_of_function(const char *name)
{
    AUTO_BUFFER struct buffer bare = {0};
    bare_name_append(&bare, name);
    for (const struct runtime_row *row = rows; row < rows + NO_ROW; row++)
        if (!row->in_c_library && name_is_listed(row->names, buffer_string(&bare)))
            return row->sign.lock;
    return RUNTIME_LOCK_NONE;
}

const char *runtime_lock_name(enum runtime_lock lock)
{
    static const char *const names[RUNTIME_LOCK_COUNT] = {
        [RUNTIME_LOCK_STREAM] = "the lock of a stdio stream",
        [RUNTIME_LOCK_HEAP] = "the lock of malloc",
        [RUNTIME_LOCK_GIL] = "GIL",
        [RUNTIME_LOCK_MONITOR] = "a Java monitor",
    };
    return names[lock];
}
