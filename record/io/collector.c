#include "record/io/collector.h"

struct io_options {
    bool enabled;
};

static const struct option_spec options[] = {
    {"io", 0, OPTION_FLAG, offsetof(struct io_options, enabled), NULL,
     "record reads, writes and syncs, the disks' latency, and dropped packets"},
    {0},
};

struct io {
    struct session *session;
};

static struct error *create(struct session *session, const void *chosen, void **state)
{
    if (!((const struct io_options *)chosen)->enabled)
        return NULL;
    struct io *io = *state = NEW(struct io);
    io->session = session;
    return NULL;
}

const struct collector io_collector = {
    .title = "Disks and network",
    .options = options,
    .options_size = sizeof(struct io_options),
    .create = create,
    .destroy = free,
};
