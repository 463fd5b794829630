#include "common/query/opening.h"

#include "common/profile/directory.h"
#include "common/query/clock_range.h"

/* False if there are other inputs too, whose times only their contents tell. */
static bool list_named_spans(const string_vector *paths, window_vector *spans)
{
    bool are_all_named = true;
    VECTOR_EACH (path, paths) {
        CLEANUP(arena_deinit) struct arena arena = {0};
        AUTO_VECTOR string_vector files = {0};
        AUTO_ERROR struct error *unlisted = directory_list_files(*path, &arena, &files);
        are_all_named &= !unlisted;
        VECTOR_EACH (file, &files) {
            struct time_window span;
            if (file_named_span(*file, &span))
                vector_push(spans, span);
            else
                are_all_named = false;
        }
    }
    return are_all_named;
}

struct error *profile_open_for(const string_vector *paths, const struct profile_options *options,
                               const struct time_range *range, struct profile **profile)
{
    AUTO_VECTOR window_vector spans = {0};
    const bool are_all_named = time_range_is_on_clock(range) && list_named_spans(paths, &spans);
    if (!spans.count)
        return profile_open(paths, options, profile);
    const struct clock_choice choice = clock_range_resolve(range, &spans);
    bool meets_one = false;
    VECTOR_EACH (span, &spans)
        meets_one |= windows_meet(*span, choice.window);
    if (!meets_one && are_all_named) {
        AUTO_FREE char *span = clock_span_format(windows_hull(&spans));
        return error_no_data("no file of %s lies in --time %s: they run %s. Widen it",
                             paths->items[0], range->text, span);
    }
    if (!meets_one)
        return profile_open(paths, options, profile);
    TRY(profile_open_within(paths, options, choice.window, profile));
    AUTO_FREE char *doubt = clock_choice_doubt(range, choice);
    if (doubt)
        profile_warn(*profile, "time-ambiguous", "%s", doubt);
    return NULL;
}
