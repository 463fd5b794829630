#include "record/heap/preload/guard_signals.h"

#include "record/heap/preload/guard_faults.h"
#include "record/heap/preload/guard_next.h"
#include "record/heap/preload/guard_state.h"

#define SEGV_BIT (1UL << (SIGSEGV - 1))

typedef void signal_handler(int number, siginfo_t *signal, void *context);

/* What the program has asked for. Its mask is in the kernel's keeping. */
static signal_handler *program_handler;
static int program_flags;

static bool is_function(signal_handler *handler)
{
    return (void *)handler != (void *)SIG_DFL && (void *)handler != (void *)SIG_IGN;
}

/* A fault comes again by itself, and so leaves a core dump of the right place. */
static OUT_OF_LINE void die(const siginfo_t *signal)
{
    static const uint64_t default_action[4];
    SYSTEM_CALL(rt_sigaction, SIGSEGV, (long)default_action, 0, sizeof(uint64_t));
    if (signal->si_code <= 0 || signal->si_code == SI_KERNEL)
        SYSTEM_CALL(tgkill, SYSTEM_CALL(getpid, 0), SYSTEM_CALL(gettid, 0), SIGSEGV);
}

static void on_signal(int number, siginfo_t *signal, void *context)
{
    if (guard_absorb_fault(signal, context))
        return;
    signal_handler *handler = LOAD(program_handler);
    if (!is_function(handler)) {
        if ((void *)handler == (void *)SIG_DFL || signal->si_code > 0)
            die(signal);
        return;
    }
    if (LOAD(program_flags) & SA_RESETHAND)
        STORE(program_handler, NULL);
    handler(number, signal, context); /* which one that takes only the number does not mind */
}

/* A child of vfork() has handlers of its own, but its parent's memory. */
static bool owns_memory(void)
{
    const uint32_t pid = LOAD(runtime_process.pid);
    return !pid || pid == (uint32_t)SYSTEM_CALL(getpid, 0);
}

static OUT_OF_LINE int change_action(int number, const struct sigaction *wanted,
                                     struct sigaction *old)
{
    struct sigaction action = wanted ? *wanted : (struct sigaction){0};
    signal_handler *const old_handler = LOAD(program_handler);
    const int old_flags = LOAD(program_flags);
    action.sa_mask.__val[0] &= number == SIGSEGV ? ~0UL : ~SEGV_BIT;
    if (wanted && number == SIGSEGV && action.sa_sigaction != on_signal && owns_memory()) {
        STORE(program_handler, action.sa_sigaction);
        STORE(program_flags, action.sa_flags);
        action.sa_flags = is_function(action.sa_sigaction)
                              ? (int)((unsigned)action.sa_flags & ~SA_RESETHAND) | SA_SIGINFO
                              : SA_SIGINFO | SA_ONSTACK | SA_RESTART;
        action.sa_sigaction = on_signal;
    }
    const int result = NEXT(sigaction)(number, wanted ? &action : NULL, old);
    if (result == 0 && old && old->sa_sigaction == on_signal) {
        const unsigned ours = SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_RESETHAND | SA_NODEFER;
        old->sa_sigaction = old_handler;
        old->sa_flags = (int)(((unsigned)old->sa_flags & ~ours) | ((unsigned)old_flags & ours));
    }
    return result;
}

bool guard_signals_take_over(void)
{
    static const unsigned long segv = SEGV_BIT;
    struct sigaction present;
    return NEXT(sigaction)(SIGSEGV, NULL, &present) == 0 &&
           change_action(SIGSEGV, &present, NULL) == 0 &&
           SYSTEM_CALL(rt_sigprocmask, SIG_UNBLOCK, (long)&segv, 0, sizeof(segv)) == 0;
}

EXPORTED int sigaction(int number, const struct sigaction *wanted, struct sigaction *old)
{
    return guards_are_on() ? change_action(number, wanted, old)
                           : NEXT(sigaction)(number, wanted, old);
}

static OUT_OF_LINE sighandler_t change_handler(sighandler_t handler, unsigned flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
    return change_action(SIGSEGV, &action, &action) == 0 ? action.sa_handler : SIG_ERR;
}

#define DEFINE_SIGNAL(name, flags)                                      \
    EXPORTED sighandler_t name(int number, sighandler_t handler)        \
    {                                                                   \
        if (number == SIGSEGV && handler != SIG_ERR && guards_are_on()) \
            return change_handler(handler, flags);                      \
        return NEXT(name)(number, handler);                             \
    }

DEFINE_SIGNAL(signal, SA_RESTART)
DEFINE_SIGNAL(sysv_signal, SA_RESETHAND | SA_NODEFER)
DEFINE_SIGNAL(__sysv_signal, SA_RESETHAND | SA_NODEFER) /* NOLINT: signal() in strict C */

/* A fault kills a thread that has blocked the signal, and many servers block all in their workers.
 */
#define DEFINE_MASK(name)                                                                  \
    EXPORTED int name(int how, const sigset_t *set, sigset_t *old)                         \
    {                                                                                      \
        if (!guards_are_on() || !set || how == SIG_UNBLOCK || !(set->__val[0] & SEGV_BIT)) \
            return NEXT(name)(how, set, old);                                              \
        sigset_t others = *set;                                                            \
        others.__val[0] &= ~SEGV_BIT;                                                      \
        return NEXT(name)(how, &others, old);                                              \
    }

DEFINE_MASK(sigprocmask)
DEFINE_MASK(pthread_sigmask)
