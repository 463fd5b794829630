#include "report/diff/means.h"

#include "common/base/text.h"

static struct error *add_run(struct side *side, const struct side *run)
{
    if (side->source && run->source && !string_equal(side->source, run->source))
        return error_no_data("the source of one run is '%s', and of another '%s'. Record all in "
                             "the same way",
                             side->source, run->source);
    double total = 0;
    VECTOR_EACH (item, &run->items) {
        spread_add(&side_add(side, *item)->spread, item->value);
        total += item->value;
    }
    spread_add(&side->total, total);
    side->run_count++;
    side->foreign += (run->foreign - side->foreign) / (double)side->run_count;
    side->unit = fmax(side->unit, run->unit);
    side->source = side->source ?: run->source;
    side->title = side->title ?: run->title;
    side->is_uncounted |= run->is_uncounted;
    return NULL;
}

/* A run without a sum had none of it. One without a share says nothing of it. */
static void take_means(struct side *side, const struct aspect *aspect)
{
    VECTOR_EACH (item, &side->items) {
        while (!aspect->is_share && item->spread.count < side->run_count)
            spread_add(&item->spread, 0);
        item->value /= (double)item->spread.count;
    }
    side->unit /= (double)side->run_count;
}

struct error *side_load(struct side *side, const struct aspect *aspect, const struct runs *runs,
                        const struct query *other)
{
    AUTO_ERROR struct error *absence = NULL;
    size_t absent_count = 0;
    VECTOR_EACH (query, &runs->queries) {
        CLEANUP(side_deinit) struct side run = {0};
        AUTO_ERROR struct error *error = aspect->load(*query, other, &run);
        if (error && error->kind != ERROR_NO_DATA)
            return TAKE(error);
        if (!error || aspect->absence_is_zero)
            TRY(add_run(side, &run));
        absent_count += error != NULL;
        if (!absence)
            absence = TAKE(error);
    }
    if (absent_count == runs->queries.count)
        return TAKE(absence);
    take_means(side, aspect);
    return NULL;
}
