/* What a signal means to a recording, and to waiting for the command after it. */
#include "record/session/session_private.h"

#include "common/base/clock.h"

#include <unistd.h>

bool signal_asks_to_end(int number)
{
    return number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP ||
           number == SIGXCPU;
}

/* A terminal that hangs up tells only its session's leader, which the command would have been. */
static struct received_signal next_signal(struct session *session)
{
    const struct received_signal signal = own_process_next_signal(&session->own);
    if (signal.number == SIGHUP && signal.from_terminal && getsid(0) == getpid() &&
        launch_is_running(&session->launch)) {
        kill(session->launch.pid, SIGHUP);
        kill(session->launch.pid, SIGCONT);
    }
    return signal;
}

/* One that the targets sent among themselves, as with `kill -HUP 0`. */
static bool is_targets_own(struct session *session, struct received_signal signal)
{
    if (!signal.to_group || signal.from_terminal)
        return false;
    hub_drain(session->hub, monotonic_ns());
    return tracker_knows_process(session->tracker, signal.sender_pid);
}

void session_handle_signals(struct session *session)
{
    for (struct received_signal signal; (signal = next_signal(session)).number;) {
        if (is_targets_own(session, signal))
            continue;
        if (signal.number == SIGUSR2) {
            session_set_paused(session, !session->paused);
            session_inform(session, session->paused ? "paused" : "resumed");
        } else if (signal.number == SIGUSR1) {
            triggers_request(&session->segments.triggers, "SIGUSR1");
        } else if (signal_asks_to_end(signal.number)) {
            session->interrupted_by_terminal |= signal.from_terminal;
            session_end(session, END_SIGNAL);
        } else if (session->launch.pid && !launch_is_running(&session->launch)) {
            session_end(session, END_TARGET_EXITED);
        }
    }
}

/* Were we to leave on a Ctrl-C, the shell would take the terminal from a command that goes on. */
bool session_signal_ends_waiting(struct session *session)
{
    const struct received_signal signal = next_signal(session);
    session->interrupted_by_terminal |= signal.from_terminal;
    return signal_asks_to_end(signal.number) && !signal.from_terminal &&
           !(signal.to_group && getpgid((pid_t)signal.sender_pid) == getpgrp());
}
