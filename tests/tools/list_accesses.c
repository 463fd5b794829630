/* list_accesses FILE: a line for each sampled load and store. */
#include "common/format/access_records.h"
#include "common/profile/passes.h"

#include <inttypes.h>
#include <stdio.h>

static void print_accesses(void *context, const struct input *input, const void *decoded)
{
    const struct profile *profile = context;
    const struct accesses_record *record = decoded;
    for (size_t i = 0; i < record->rows.count; i++) {
        const struct access_row *row = &record->rows.items[i];
        const struct frame *frame = stack_frame(profile, input_stack(input, row->stack));
        printf("%s %" PRIu32 " %" PRIx64 " flags=%" PRIu32 " level=%u latency=%" PRId64
               " source=%" PRId64 " weight=%" PRId64 "\n",
               profile->functions.items[frame_outermost(profile, frame)->function].name,
               profile->threads.items[input_thread(input, row->thread)].tid, row->address,
               row->flags, row->level, (int64_t)row->latency_cycles, (int64_t)row->source_code,
               (int64_t)row->weight);
    }
}

int main(int argc, char **argv)
{
    CLEANUP(profile_destroyp) struct profile *profile = NULL;
    const struct profile_options places = {0};
    const string_vector paths = {(const char **)argv + 1, (size_t)argc - 1};
    AUTO_ERROR struct error *error = profile_open(&paths, &places, &profile);
    if (error)
        return fprintf(stderr, "%s\n", error->message) > 0;
    profile_each_record(profile, &(struct record_handler){&accesses_schema, print_accesses}, 1,
                        profile);
    return 0;
}
