/* The state machine's account of each thread's life. */
#pragma once

#include "record/locks/trace/tables.h"

/* Extends the thread's span to this time, in the state that it has now, if that is known. */
static inline void span_extend(struct traced_thread *thread, uint64_t time_ns)
{
    struct thread_span *span = &thread->span;
    if (thread->batch)
        return;
    if (thread->state == THREAD_RUNNING)
        span->running_ns += elapsed_ns(span->to_ns, time_ns);
    span->to_ns = MAX(span->to_ns, time_ns);
}

/* Gives the sink the span, if there is anything in it, and starts the next. */
static inline void span_give(const struct machine_sink *sink, struct traced_thread *thread)
{
    struct thread_span *span = &thread->span;
    span->thread = thread->task.thread;
    if (!thread->exited && (span->to_ns > span->from_ns || span->switches || span->ended))
        sink->span(sink->context, span);
    else if (span->began)
        return;
    *span = (struct thread_span){.from_ns = span->to_ns, .to_ns = span->to_ns};
}
