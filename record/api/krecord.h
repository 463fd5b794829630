/*
 * Lets a program choose which parts of its run are recorded. Link with -lkrecord, and see
 * krecord_start(3). Any thread may call any function.
 */
#ifndef KRECORD_H
#define KRECORD_H

#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Under `krecord --paused`, all threads are recorded from when krecord_start() returns until
 * krecord_stop() is called. Regions may nest and overlap: recording goes on while any is open.
 * Without krecord they have no effect. Both keep errno, and may be called in a signal handler.
 */
void krecord_start(void);
void krecord_stop(void);

/* The interface of gperftools' CPU profiler. The guard is that header's, so both may be included.
 */
#ifndef BASE_PROFILER_H_
#define BASE_PROFILER_H_

struct ProfilerOptions {
    int (*filter_in_thread)(void *argument); /* never called: all threads are recorded */
    void *filter_in_thread_arg;
};

struct ProfilerState {
    int enabled;
    time_t start_time;
    char profile_name[1024];
    int samples_gathered;
};

/* Runs krecord on this process. Returns 0 if that fails, or if a recording is under way. */
int ProfilerStart(const char *path);
int ProfilerStartWithOptions(const char *path, const struct ProfilerOptions *options);
/* The file is complete when this returns. A normal exit calls it too. */
void ProfilerStop(void);
/* Puts the samples taken so far into the file. */
void ProfilerFlush(void);

int ProfilingIsEnabledForAllThreads(void);
void ProfilerGetCurrentState(struct ProfilerState *state);
/* Stores the caller's return addresses, innermost first, and returns their number. */
int ProfilerGetStackTrace(void **addresses, int max_depth, int skip_count, const void *context);

/* These have no effect, as there is nothing to set up for a thread. */
void ProfilerRegisterThread(void);
void ProfilerEnable(void);
void ProfilerDisable(void);

#endif

#ifdef __cplusplus
}
#endif

#endif
