#include "record/locks/trace/rules.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/locks/functions.h"

#include <fnmatch.h>
#include <pthread.h>

struct wait_rule {
    const char *patterns; /* separated by spaces */
    enum wait_reason reason;
    enum lock_kind kind;
    const char *function;
    enum lock_layout layout;
    bool spins_on_argument;
};

static const struct wait_rule library_rules[] = {
    /* What a static program shows of the standard functions that end in a tail call. */
    {"pthread_mutex_lock_full", WAIT_LOCK, LOCK_MUTEX, "pthread_mutex_lock"},
    {"pthread_mutex_clocklock* pthread_mutex_timedlock* mtx_*lock", WAIT_LOCK, LOCK_MUTEX},
    {"pthread_cond_*wait* cnd_*wait", WAIT_COND, LOCK_COND, NULL, LAYOUT_GLIBC},
    {"pthread_rwlock_*rdlock* pthread_rwlock_*wrlock*", WAIT_LOCK, LOCK_RWLOCK, NULL, LAYOUT_GLIBC},
    {"sem_wait_slow*", WAIT_LOCK, LOCK_SEMAPHORE, "sem_wait"},
    {"pthread_clockjoin_ex pthread_timedjoin_ex thrd_join", WAIT_JOIN, LOCK_FUTEX, "pthread_join"},

    {"GOMP_critical_start", WAIT_LOCK, LOCK_MUTEX, "GOMP_critical_start", 0, true},
    {"GOMP_critical_name_start", WAIT_LOCK, LOCK_MUTEX, "GOMP_critical_name_start", 0, true},
    {"GOMP_atomic_start", WAIT_LOCK, LOCK_MUTEX, "GOMP_atomic_start", 0, true},
    {"omp_set_lock", WAIT_LOCK, LOCK_MUTEX, "omp_set_lock", 0, true},
    {"omp_set_nest_lock gomp_mutex_lock_slow", WAIT_LOCK, LOCK_MUTEX, NULL, 0, true},
    {"kmpc_critical*", WAIT_LOCK, LOCK_MUTEX},
    {"GOMP_ordered_start", WAIT_LOCK, LOCK_SEMAPHORE, "GOMP_ordered_start"},
    {"GOMP_barrier* GOMP_loop_end* GOMP_sections_end* GOMP_single_copy*", WAIT_LOCK, LOCK_BARRIER},
    {"GOMP_parallel* GOMP_taskwait* GOMP_taskgroup_end gomp_team_end", WAIT_JOIN},
    {"gomp_thread_start", WAIT_COND, LOCK_COND},

    {"wait waitpid waitid wait3 wait4 system pclose", WAIT_JOIN},
    {"pause sigsuspend sigwait sigwaitinfo sigtimedwait thrd_sleep", WAIT_SLEEP},
    {"read readv read_nocancel pread* write writev write_nocancel pwrite* open open64* openat* "
     "fsync fdatasync sync syncfs sync_file_range msync sendfile* splice copy_file_range ioctl "
     "recv* send sendto sendmsg sendmmsg accept accept4 connect poll ppoll select pselect "
     "epoll_*wait* mq_*receive mq_*send msgrcv msgsnd",
     WAIT_IO},
};

/* These ignore case, and the first that matches wins. */
static const struct wait_rule program_rules[] = {
    {"*mutex*::lock_contended", WAIT_LOCK, LOCK_MUTEX},
    {"*rwlock*::read_contended", WAIT_LOCK, LOCK_RWLOCK},
    {"*rwlock*::write_contended", WAIT_LOCK, LOCK_RWLOCK, NULL, LAYOUT_SECOND_WORD},
    {"*::lock_slow *::lock_shared_slow *::lock_exclusive_slow", WAIT_LOCK, LOCK_FUTEX},
    {"*std::__atomic_semaphore*", WAIT_LOCK, LOCK_SEMAPHORE},
    {"*condvar* *cond_*wait* *condition*wait* *event*wait* *wait*event* *::park* *_park *parker* "
     "*idle* runtime.note*sleep* *_M_futex_wait* *atomic_wait* *platform_wait* *::mpmc::*",
     WAIT_COND, LOCK_COND},
    {"*spin*lock*", WAIT_LOCK, LOCK_SPINLOCK},
    {"lock* *[!bc]lock* *mutex*", WAIT_LOCK, LOCK_FUTEX},
    {"runtime.usleep*", WAIT_SLEEP},
    {"*io_getevents *io_uring_*wait* *io_uring_enter* runtime.netpoll *epollwait*", WAIT_IO},
};

bool name_matches_any(const char *patterns, const char *name, int flags)
{
    while (*patterns) {
        char pattern[64] = {0};
        const size_t length = strcspn(patterns, " ");
        memcpy(pattern, patterns, MIN(length, sizeof(pattern) - 1));
        if (fnmatch(pattern, name, flags) == 0)
            return true;
        patterns += length + (patterns[length] == ' ');
    }
    return false;
}

static struct call_meaning apply_rules(const struct wait_rule *rules, size_t count,
                                       const char *name, int flags)
{
    for (const struct wait_rule *rule = rules; rule < rules + count; rule++)
        if (name_matches_any(rule->patterns, name, flags))
            return (struct call_meaning){
                true,          rule->reason, rule->kind, rule->layout, rule->spins_on_argument,
                rule->function};
    return (struct call_meaning){0};
}

static const char *without_internal_prefixes(const char *name)
{
    static const char *const prefixes[] = {"GI_", "new_", "libc_"};
    name += strspn(name, "_");
    for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
        if (string_starts_with(name, prefixes[i]))
            return without_internal_prefixes(name + strlen(prefixes[i]));
    return name;
}

struct call_meaning meaning_of_library_call(const char *name)
{
    name = without_internal_prefixes(name);
    AUTO_FREE char *stem = string_copy_bytes(name, strcspn(name, "@."));
    const struct standard_function *standard = standard_function_find(stem);
    if (!standard)
        return apply_rules(library_rules, ARRAY_COUNT(library_rules), stem, 0);
    /* One that is not meant to wait may still do so, for a lock inside its object. */
    if (standard->reason == WAIT_OTHER)
        return (struct call_meaning){true, WAIT_LOCK, LOCK_FUTEX, .function = standard->name};
    return (struct call_meaning){true,
                                 standard->reason,
                                 standard->kind,
                                 LAYOUT_GLIBC,
                                 standard->kind == LOCK_SPINLOCK,
                                 standard->name};
}

bool is_standard_function(const char *name)
{
    const char *function = meaning_of_library_call(name).function;
    return function && standard_function_find(function);
}

struct call_meaning meaning_of_program_call(const char *demangled)
{
    AUTO_FREE char *name = string_copy(demangled);
    char *parameters = strrchr(name, '(');
    if (parameters && !string_starts_with(parameters, "(anonymous"))
        *parameters = '\0';
    return apply_rules(program_rules, ARRAY_COUNT(program_rules), name, FNM_CASEFOLD);
}

bool is_c_library(const char *path)
{
    return name_matches_any("libc.so* libc-[0-9]* libpthread[.-]* ld-* libkrecord-*",
                            path_basename(path), 0);
}

bool is_io_library(const char *path)
{
    return name_matches_any("liburing[.-]* libaio[.-]*", path_basename(path), 0);
}

bool is_runtime_library(const char *path)
{
    return is_c_library(path) ||
           name_matches_any("libgomp[.-]* libomp[.-]* libiomp5*", path_basename(path), 0);
}

/* Each of these objects is aligned to eight bytes, and has its pair of futex words in one eight. */
static uint64_t glibc_object_start(enum lock_kind kind, uint64_t word)
{
    const uint64_t pair = word & ~UINT64_C(7);
    switch (kind) {
    case LOCK_COND:
        return pair - offsetof(pthread_cond_t, __data.__g_signals);
    case LOCK_RWLOCK:
        return pair - offsetof(pthread_rwlock_t, __data.__wrphase_futex);
    case LOCK_BARRIER:
        return pair;
    default:
        return word;
    }
}

struct lock_ref lock_of_futex_call(struct call_meaning *meaning, struct futex_call call,
                                   uint32_t pid, bool in_c_library)
{
    /* A condition wait ends by retaking its mutex; malloc and stdio have mutexes of their own. */
    const bool in_condition_wait = meaning->kind == LOCK_COND && meaning->layout == LAYOUT_GLIBC;
    /* Before glibc 2.25 the condition's own word is its second, and may hold what a mutex does. */
    const bool retakes_mutex = in_condition_wait && call.address % _Alignof(pthread_mutex_t) == 0;
    if (futex_call_suits_mutex(call) && (retakes_mutex || (in_c_library && !meaning->known)))
        *meaning =
            (struct call_meaning){true, WAIT_LOCK, LOCK_MUTEX, .function = meaning->function};
    else if (!meaning->known || meaning->kind == LOCK_SPINLOCK || meaning->reason == WAIT_IO)
        *meaning = (struct call_meaning){true, WAIT_LOCK, LOCK_FUTEX};
    if (meaning->reason != WAIT_LOCK && meaning->reason != WAIT_COND)
        return (struct lock_ref){0};

    struct lock_ref lock = {pid, meaning->kind, call.address};
    if (meaning->layout == LAYOUT_GLIBC)
        lock.address = glibc_object_start(lock.kind, call.address);
    else if (meaning->layout == LAYOUT_SECOND_WORD)
        lock.address -= sizeof(uint32_t);
    return lock;
}

struct lock_ref lock_of_musl_call(struct call_meaning *meaning, struct futex_call call,
                                  uint32_t pid)
{
    const bool marked = futex_call_inherits_priority(call) || (call.value & FUTEX_WAITERS);
    if (meaning->kind == LOCK_COND && marked)
        *meaning =
            (struct call_meaning){true, WAIT_LOCK, LOCK_MUTEX, .function = meaning->function};
    if (meaning->reason != WAIT_LOCK && meaning->reason != WAIT_COND)
        return (struct lock_ref){0};
    meaning->layout = meaning->kind == LOCK_MUTEX ? LAYOUT_SECOND_WORD : LAYOUT_WORD_FIRST;
    return (struct lock_ref){pid, meaning->kind,
                             call.address - (meaning->kind == LOCK_MUTEX ? sizeof(uint32_t) : 0)};
}
