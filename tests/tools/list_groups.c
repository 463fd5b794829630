/* list_groups RECORDING: for each group of counters, its size, enabled and running time, and
 * cycles. */
#include "common/pmu/counts.h"
#include "common/view/measures.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    const string_vector paths = {(const char **)argv + 1, (size_t)argc - 1};
    const struct profile_options options = {0};
    CLEANUP(profile_destroyp) struct profile *profile = NULL;
    const struct query_options unfiltered = {0};
    AUTO_QUERY struct query *query = NULL;
    AUTO_COUNTS struct counts counts = {0};
    AUTO_ERROR struct error *error =
        profile_open(&paths, &options, &profile) ?: view_query(profile, &unfiltered, &query) ?: counts_load(&counts, query, SLICE_WHOLE);
    for (size_t i = 0; !error && i < counts.groups.count; i++) {
        const struct counted_group *group = &counts.groups.items[i];
        const struct group_sum *sum = &counts.slices.items->groups[i];
        printf("%zu %.0f %.0f %.0f\n", group->names.count, sum->enabled_ns, sum->running_ns,
               sum->counts ? sum->counts[group->cycles] : 0);
    }
    return error != NULL;
}
