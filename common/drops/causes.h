/* What each reason for a drop means, and what mends it. */
#pragma once

#include "common/base/macros.h"

enum drop_effect {
    DROP_LOSES_DATA,
    DROP_DELAYS_CONNECTION,
    DROP_IS_RESENDING, /* a sign of a loss, mostly elsewhere */
    DROP_IS_HARMLESS,
};

struct drop_cause {
    const char *name;
    const char *reasons; /* separated by spaces; a * ends a prefix */
    uint32_t protocol;   /* for which alone it holds; or 0 */
    enum drop_effect effect;
    const char *meaning; /* follows "because" */
    const char *remedy;
};

/* Never NULL. */
const struct drop_cause *drop_cause_of(const char *reason, uint32_t protocol);
