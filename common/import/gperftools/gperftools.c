#include "common/import/gperftools/gperftools.h"

#include "common/import/gperftools/stacks.h"

/* gperftools drops the outer frames of a stack deeper than this. */
#define DEPTH_LIMIT 254

static bool recognise(struct bytes file)
{
    return gperftools_word_size(file) != 0;
}

static struct error *convert(struct conversion *conversion)
{
    CLEANUP(gperftools_profile_deinit) struct gperftools_profile profile = {0};
    TRY(gperftools_profile_parse(&profile, conversion->file->bytes));
    CLEANUP(gperftools_stacks_deinit) struct gperftools_stacks stacks;
    gperftools_stacks_init(&stacks, conversion, &gperftools_format, &profile);
    struct sample sample = {.period = profile.period_ns, .thread = stacks.thread};
    sample.event =
        builder_add_event(conversion->builder, (struct event_record){.name = "cpu-clock",
                                                                     .role = EVENT_CLOCK,
                                                                     .period = profile.period_ns});
    VECTOR_EACH (entry, &profile.entries) {
        sample.stack = gperftools_stack(&stacks, entry, false, entry->depth >= DEPTH_LIMIT);
        for (uint64_t left = entry->count; left; left--)
            writer_add_sample(builder_writer(conversion->builder), &sample);
    }
    struct status_record status = conversion_blank_status();
    status.cpu_time_ns = profile.sample_count * profile.period_ns;
    return conversion_finish(conversion, &status, profile.complete);
}

const struct import_format gperftools_format = {"gperftools", EMBED_ALL, recognise, convert};
