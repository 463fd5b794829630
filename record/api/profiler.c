/* gperftools' CPU profiler interface, served by a krecord attached to this process. */
#include "record/api/client.h"
#include "record/api/krecord.h"
#include "record/runtime/preload/unwinder_imports.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <unwind.h>

#define REQUESTED "CPUPROFILE"
#define UNDER_WAY "KRECORD_CPUPROFILE"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ProfilerState current;
static struct region_address recorder;

/* Returns what leave() needs. A cancelled thread must not take the lock with it. */
static int enter(void)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    return cancel_state;
}

static void leave(int cancel_state)
{
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
}

static void remember(const char *path)
{
    current = (struct ProfilerState){.enabled = 1, .start_time = time(NULL)};
    snprintf(current.profile_name, sizeof current.profile_name, "%s", path);
}

/* A recording that has ended by itself, as on a full disk, is forgotten here. */
static void ask_recorder(enum region_request request)
{
    uint64_t samples;
    if (current.enabled && client_ask(&recorder, request, NO_TIMEOUT, &samples) &&
        request != REGION_FINISH)
        current.samples_gathered = (int)MIN(samples, INT_MAX);
    else
        current = (struct ProfilerState){0};
}

static bool start_recording(const char *path)
{
    recorder = region_address_of(SERVICE_PROFILER, getpid());
    if (!client_spawn_recorder(&recorder, path))
        return false;
    remember(path);
    ask_recorder(REGION_ENTER);
    return current.enabled;
}

EXPORTED int ProfilerStartWithOptions(const char *path, const struct ProfilerOptions *options)
{
    const int saved_errno = errno, cancel_state = enter();
    const bool started = path && !current.enabled && start_recording(path);
    if (started && options && options->filter_in_thread)
        dprintf(STDERR_FILENO, "libkrecord: filter_in_thread is not used: all threads are "
                               "recorded. Choose among them with kreport --tid or --comm.\n");
    leave(cancel_state);
    errno = saved_errno;
    return started;
}

EXPORTED int ProfilerStart(const char *path)
{
    return ProfilerStartWithOptions(path, NULL);
}

static void request_locked(enum region_request request, struct ProfilerState *state)
{
    const int cancel_state = enter();
    ask_recorder(request);
    if (state)
        *state = current;
    leave(cancel_state);
}

EXPORTED void ProfilerStop(void)
{
    request_locked(REGION_FINISH, NULL);
}

EXPORTED void ProfilerFlush(void)
{
    request_locked(REGION_FLUSH, NULL);
}

EXPORTED void ProfilerGetCurrentState(struct ProfilerState *state)
{
    request_locked(REGION_STATUS, state);
}

EXPORTED int ProfilingIsEnabledForAllThreads(void)
{
    const int cancel_state = enter(), enabled = current.enabled;
    leave(cancel_state);
    return enabled;
}

EXPORTED void ProfilerRegisterThread(void)
{
}

EXPORTED void ProfilerEnable(void)
{
}

EXPORTED void ProfilerDisable(void)
{
}

struct own_backtrace {
    void **addresses;
    int depth, max_depth, to_skip;
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *argument)
{
    struct own_backtrace *trace = argument;
    void *address = (void *)_Unwind_GetIP(frame);
    if (!address || trace->depth >= trace->max_depth)
        return _URC_END_OF_STACK;
    if (trace->to_skip-- <= 0)
        trace->addresses[trace->depth++] = address;
    return _URC_NO_REASON;
}

/* The unwinder passes through a signal frame by itself, so it needs no context. */
EXPORTED int ProfilerGetStackTrace(void **addresses, int max_depth, int skip_count,
                                   UNUSED const void *context)
{
    struct own_backtrace trace = {
        .addresses = addresses, .max_depth = max_depth, .to_skip = skip_count + 1};
    _Unwind_Backtrace(add_frame, &trace);
    return trace.depth;
}

/* A child is in its parent's recording, but it is not the child's to stop. */
static void forget_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    current = (struct ProfilerState){0};
}

/*
 * Descendants are recorded already, and must not start again under the same name. The entry is
 * swapped by hand because a program may define its own setenv(), as bash does, and that is not
 * ready before main().
 */
static void mark_under_way(const char *path)
{
    static char entry[sizeof UNDER_WAY + PATH_MAX];
    snprintf(entry, sizeof entry, UNDER_WAY "=%s", path);
    for (char **slot = environ; *slot; slot++)
        if (strncmp(*slot, REQUESTED "=", strlen(REQUESTED "=")) == 0)
            *slot = entry;
}

/* After an exec, the recording goes on, and the new program has to finish it. */
static void adopt_recording(const char *path)
{
    recorder = region_address_of(SERVICE_PROFILER, getpid());
    remember(path);
    ask_recorder(REGION_STATUS);
}

/*
 * Where we are preloaded over gperftools' own library, its constructor has run first: it is
 * writing the file, and has spoilt the variable to mark it as used. Returns the name to take over.
 */
static const char *displace_gperftools(const char *requested, struct ProfilerState *theirs)
{
    void (*get_state)(struct ProfilerState *) = dlsym(RTLD_NEXT, "ProfilerGetCurrentState");
    void (*stop)(void) = dlsym(RTLD_NEXT, "ProfilerStop");
    dlerror();
    if (get_state && stop)
        get_state(theirs);
    if (!stop || !theirs->enabled)
        return requested;
    stop();
    struct stat file;
    if (region_stat(theirs->profile_name, &file, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(file.st_mode))
        unlink(theirs->profile_name);
    return theirs->profile_name;
}

__attribute__((constructor)) static void start_from_environment(void)
{
    const int saved_errno = errno;
    unwinder_look_up();
    dlerror();
    pthread_atfork(NULL, NULL, forget_after_fork);
    const char *requested = secure_getenv(REQUESTED), *under_way = secure_getenv(UNDER_WAY);
    if (under_way)
        adopt_recording(under_way);
    if (requested && *requested) {
        struct ProfilerState theirs = {0};
        requested = displace_gperftools(requested, &theirs);
        mark_under_way(requested);
        if (secure_getenv("CPUPROFILESIGNAL"))
            dprintf(STDERR_FILENO, "libkrecord: CPUPROFILESIGNAL is not supported, and the signal "
                                   "is not caught. Use krecord --paused, and send it SIGUSR2.\n");
        ProfilerStart(requested);
    }
    errno = saved_errno;
}

__attribute__((destructor)) static void stop_at_exit(void)
{
    ProfilerStop();
}
