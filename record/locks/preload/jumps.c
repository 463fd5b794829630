/* A signal handler may jump out of a wait, which then never returns to its wrapper. */
#include "record/locks/preload/waits.h"

#define DEFINE_JUMP(name)                        \
    EXPORTED void name(jmp_buf place, int value) \
    {                                            \
        wait_abandon();                          \
        REAL(name)(place, value);                \
        __builtin_trap();                        \
    }

DEFINE_JUMP(longjmp)
DEFINE_JUMP(_longjmp)
DEFINE_JUMP(siglongjmp)
DEFINE_JUMP(__longjmp_chk) /* NOLINT */
