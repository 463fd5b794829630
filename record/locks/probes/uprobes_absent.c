/* Stands in for uprobes.c in a build without libtracefs. No probe can be defined. */
#include "record/locks/probes/uprobes.h"

#include <stdlib.h>

struct error *uprobes_init(struct uprobes *uprobes)
{
    *uprobes = (struct uprobes){0};
    return error_failed("this krecord was built without libtracefs. Build it with version 1.6 or "
                        "later installed, or use the static krecord");
}

void uprobes_deinit(UNUSED struct uprobes *uprobes)
{
}

struct error *uprobes_define(UNUSED struct uprobes *uprobes, UNUSED int file_fd,
                             UNUSED uint64_t file_offset, UNUSED struct tracepoint *tracepoint)
{
    abort();
}
