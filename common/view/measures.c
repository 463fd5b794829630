#include "common/view/measures.h"

#include "common/base/text.h"
#include "common/heap/heap_costs.h"
#include "common/io/io_costs.h"
#include "common/locks/wait_costs.h"
#include "common/query/opening.h"

const struct measure *const other_measures[] = {&wait_measure,
                                                &lock_measure,
                                                &heap_measure_table[HEAP_ALLOC],
                                                &heap_measure_table[HEAP_LIVE],
                                                &heap_measure_table[HEAP_PEAK],
                                                &heap_measure_table[HEAP_LEAK],
                                                &io_measure,
                                                &io_bytes_measure,
                                                NULL};

struct error *view_query(const struct profile *profile, const struct query_options *options,
                         struct query **query)
{
    return query_create(profile, options, other_measures, query);
}

struct error *queried_path_init(struct queried_path *opened, const char *path,
                                const struct profile_options *places,
                                const struct query_options *options)
{
    *opened = (struct queried_path){0};
    TRY(profile_open_for(&(string_vector){&path, 1}, places, &options->time, &opened->profile));
    return view_query(opened->profile, options, &opened->query);
}

void queried_path_deinit(struct queried_path *opened)
{
    query_destroy(opened->query);
    profile_destroy(opened->profile);
}

struct error *check_comparable(const struct query *old, const struct query *new)
{
    const struct measure *a = old->measure, *b = new->measure;
    if (event_names_agree(a->title, b->title) && string_equal(a->unit, b->unit))
        return NULL;
    return error_no_data("%s measures %s (%s) and %s %s (%s), so the two cannot be compared. "
                         "Choose what both have with --weight; 'kreport info' lists it",
                         profile_name(old->profile), a->title, a->unit, profile_name(new->profile),
                         b->title, b->unit);
}
