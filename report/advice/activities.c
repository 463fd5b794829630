#include "report/advice/activities.h"

#include "common/base/interner.h"
#include "common/base/text.h"
#include "common/format/network_records.h"
#include "common/profile/passes.h"

/* Names are as public_name() leaves them, and each ends with a comma. */
static const struct marker {
    enum activity activity;
    bool in_kernel;
    const char *names;
} markers[] = {
    {ACTIVITY_LOCKING, false,
     "pthread_mutex_lock,pthread_mutex_trylock,pthread_mutex_timedlock,pthread_mutex_clocklock,"
     "pthread_mutex_unlock,pthread_mutex_unlock_usercnt,pthread_rwlock_rdlock,"
     "pthread_rwlock_wrlock,pthread_rwlock_unlock,pthread_spin_lock,pthread_spin_unlock,"
     "GOMP_critical_start,GOMP_critical_end,GOMP_critical_name_start,GOMP_critical_name_end,"
     "std::sys::sync::mutex::futex::Mutex::lock_contended,"
     "std::sys::unix::locks::futex_mutex::Mutex::lock_contended,"},
    {ACTIVITY_WAKING, false,
     "pthread_cond_wait,pthread_cond_timedwait,pthread_cond_clockwait,pthread_cond_signal,"
     "pthread_cond_broadcast,pthread_barrier_wait,sem_wait,sem_post,new_sem_wait_slow64,"
     "new_sem_post,usleep,nanosleep,clock_nanosleep,"},
    {ACTIVITY_WAKING, true, "x64_sys_futex,arm64_sys_futex,do_futex,"},
    {ACTIVITY_YIELDING, false, "sched_yield,"},
    {ACTIVITY_ALLOCATING, false,
     "malloc,calloc,realloc,free,cfree,memalign,posix_memalign,aligned_alloc,int_free,int_malloc,"
     "operator new,operator delete,mallocx,rallocx,sdallocx,je_malloc,je_calloc,je_realloc,"
     "je_free,je_malloc_default,je_free_default,tc_malloc,tc_free,tc_new,tc_delete,mi_malloc,"
     "mi_free,"},
    {ACTIVITY_SYSCALL, false,
     "read,write,readv,writev,pread,pwrite,pread64,pwrite64,recv,send,recvfrom,sendto,recvmsg,"
     "sendmsg,open,open64,openat,close,lseek,lseek64,stat,stat64,fstat,fstat64,lstat,fstatat,"
     "fstatat64,access,fcntl,fcntl64,ioctl,poll,ppoll,select,epoll_wait,epoll_pwait,epoll_ctl,"
     "accept,accept4,fsync,fdatasync,msync,getpid,getppid,getuid,getrusage,syscall,"
     "read_nocancel,write_nocancel,"},
    {ACTIVITY_SYSCALL, true,
     "entry_SYSCALL_64,entry_SYSCALL_64_after_hwframe,entry_SYSCALL_64_safe_stack,do_syscall_64,"
     "x64_sys_call,syscall_return_via_sysret,entry_SYSRETQ_unsafe_stack,"
     "syscall_enter_from_user_mode,syscall_exit_to_user_mode,el0_svc,el0_svc_handler,do_el0_svc,"
     "el0_svc_common,invoke_syscall,"},
    {ACTIVITY_PAGE_FAULT, true,
     "asm_exc_page_fault,exc_page_fault,page_fault,async_page_fault,do_page_fault,el0_da,"
     "do_mem_abort,"},
    {ACTIVITY_PROFILING, true,
     "syscall_trace_enter,syscall_trace_exit,syscall_exit_work,trace_syscall_enter,"
     "trace_syscall_exit,perf_syscall_enter,perf_syscall_exit,perf_trace_sys_enter,"
     "perf_trace_sys_exit,perf_trace_sched_switch,perf_trace_sched_wakeup_template,"
     "perf_trace_run_bpf_submit,perf_tp_event,trace_call_bpf,bpf_trace_run1,bpf_trace_run2,"
     "bpf_trace_run3,bpf_trace_run4,"},
};

struct classifier {
    const struct profile *profile;
    struct interner names;
    u32_vector marker_of_name;
    bool was_traced;
    uint8_t *by_function; /* the activity plus 1, once looked up */
};

static void classifier_init(struct classifier *classifier, const struct profile *profile)
{
    *classifier =
        (struct classifier){profile,
                            .was_traced = profile_has_records(profile, RECORD_LOCK_CAPTURE) ||
                                          profile_has_records(profile, RECORD_DROPS),
                            .by_function = NEW_ARRAY(uint8_t, profile->functions.count)};
    for (uint32_t i = 0; i < ARRAY_COUNT(markers); i++) {
        for (const char *name = markers[i].names; *name; name = strchr(name, ',') + 1) {
            interner_add(&classifier->names, name, strcspn(name, ","));
            vector_push(&classifier->marker_of_name, i);
        }
    }
}

static void classifier_deinit(struct classifier *classifier)
{
    interner_deinit(&classifier->names);
    vector_deinit(&classifier->marker_of_name);
    free(classifier->by_function);
}

static enum activity look_up(const struct classifier *classifier, const struct function *function)
{
    const struct module *module = &classifier->profile->modules.items[function->module];
    const char *name = public_name(function->name);
    const size_t length = strcspn(name, string_starts_with(name, "operator ") ? "([@" : "@");
    const uint32_t number = interner_find(&classifier->names, name, length);
    const struct marker *marker =
        number ? &markers[classifier->marker_of_name.items[number - 1]] : NULL;
    if (marker && marker->activity == ACTIVITY_PROFILING && !classifier->was_traced)
        return ACTIVITY_WORK;
    if (marker && marker->in_kernel == (module->kind == MODULE_KERNEL))
        return marker->activity;
    const bool is_openmp = string_starts_with(module->name, "libgomp") ||
                           string_starts_with(module->name, "libomp") ||
                           string_starts_with(module->name, "libiomp");
    return is_openmp ? ACTIVITY_OPENMP : ACTIVITY_WORK;
}

/* What the last function of the stack begins. */
static enum activity activity_marked(struct classifier *classifier, uint32_t stack)
{
    const struct profile *profile = classifier->profile;
    const uint32_t function = frame_outermost(profile, stack_frame(profile, stack))->function;
    if (!classifier->by_function[function])
        classifier->by_function[function] =
            look_up(classifier, &profile->functions.items[function]) + 1;
    return classifier->by_function[function] - 1;
}

/* The outermost call decides: a system call that malloc makes is part of allocating. */
static bool supersedes(enum activity inner, enum activity outer)
{
    if (inner == outer || outer == ACTIVITY_PROFILING)
        return false;
    if (inner == ACTIVITY_PROFILING)
        return true;
    return outer == ACTIVITY_WORK || outer == ACTIVITY_OPENMP /* which calls the program back */ ||
           inner == ACTIVITY_PAGE_FAULT || (outer == ACTIVITY_SYSCALL && inner == ACTIVITY_WAKING);
}

/* By the recorder's estimate. */
static double share_of_own_calls(const struct profile *profile)
{
    double own_ns = 0, all_ns = 0;
    VECTOR_EACH (input, &profile->inputs) {
        if (input->status->cpu_time_ns == NOT_MEASURED)
            continue;
        own_ns += (double)MIN(input->status->call_cost_ns, input->status->cpu_time_ns);
        all_ns += (double)input->status->cpu_time_ns;
    }
    return all_ns > 0 ? own_ns / all_ns : 0;
}

static struct cost take_part(struct cost *whole, struct cost of, double share)
{
    const struct cost part = {.samples = (uint64_t)((double)of.samples * share),
                              .weight = (uint64_t)((double)of.weight * share)};
    whole->samples -= MIN(whole->samples, part.samples);
    whole->weight -= MIN(whole->weight, part.weight);
    return part;
}

/*
 * What the profiler does at a switch or a waking runs with interrupts off, so a clock's samples
 * show it as the scheduler's. What they lack of the estimate is taken from the calls that sleep.
 */
static void claim_hidden_cost(struct activities *activities, const struct profile *profile,
                              const struct cost in_kernel[ACTIVITY_COUNT])
{
    static const enum activity hosts[] = {ACTIVITY_LOCKING, ACTIVITY_WAKING, ACTIVITY_YIELDING,
                                          ACTIVITY_SYSCALL};
    struct cost *costs = activities->costs;
    double all = 0, hosted = 0;
    for (size_t i = 0; i < ACTIVITY_COUNT; i++)
        all += (double)costs[i].weight;
    for (size_t i = 0; i < ARRAY_COUNT(hosts); i++)
        hosted += (double)in_kernel[hosts[i]].weight;
    const double hidden =
        all * share_of_own_calls(profile) - (double)costs[ACTIVITY_PROFILING].weight;
    if (hidden <= 0 || hosted <= 0)
        return;
    const double share = MIN(hidden / hosted, 1);
    for (size_t i = 0; i < ARRAY_COUNT(hosts); i++)
        cost_add(&costs[ACTIVITY_PROFILING],
                 take_part(&costs[hosts[i]], in_kernel[hosts[i]], share));
}

static bool ends_in_kernel(const struct profile *profile, uint32_t stack)
{
    return profile->modules.items[stack_frame(profile, stack)->module].kind == MODULE_KERNEL;
}

void activities_init(struct activities *activities, const struct profile *profile,
                     const struct stack_costs *costs)
{
    uint8_t *by_stack = NEW_ARRAY(uint8_t, profile->stacks.count);
    *activities = (struct activities){by_stack};
    CLEANUP(classifier_deinit) struct classifier classifier;
    classifier_init(&classifier, profile);
    for (uint32_t stack = STACK_EMPTY + 1; stack < profile->stacks.count; stack++) {
        const enum activity marked = activity_marked(&classifier, stack);
        const enum activity outer = by_stack[profile->stacks.items[stack].parent];
        by_stack[stack] = supersedes(marked, outer) ? marked : outer;
    }
    struct cost in_kernel[ACTIVITY_COUNT] = {0};
    VECTOR_EACH (entry, &costs->stacks) {
        if (by_stack[entry->stack] != ACTIVITY_WORK && ends_in_kernel(profile, entry->stack))
            cost_add(&in_kernel[by_stack[entry->stack]], entry->cost);
        cost_add(&activities->costs[by_stack[entry->stack]], entry->cost);
        if (by_stack[entry->stack] == ACTIVITY_SYSCALL &&
            activity_marked(&classifier, entry->stack) == ACTIVITY_SYSCALL)
            cost_add(&activities->crossing, entry->cost);
    }
    claim_hidden_cost(activities, profile, in_kernel);
}

uint32_t activity_entry(const struct activities *activities, const struct profile *profile,
                        uint32_t stack)
{
    const struct stack *stacks = profile->stacks.items;
    while (stack != STACK_EMPTY &&
           activities->by_stack[stacks[stack].parent] == activities->by_stack[stack])
        stack = stacks[stack].parent;
    return stack;
}

void activities_deinit(struct activities *activities)
{
    free(TAKE(activities->by_stack));
}
