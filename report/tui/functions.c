#include "report/tui/functions.h"

#include "common/base/text.h"
#include "common/code/function_search.h"
#include "common/render/short_name.h"
#include "report/views/views.h"

#define FINEST_PCT 0.001

/* 0 if it is not the one. Of several with one name, more of the rest fits the one that is meant. */
static uint32_t likeness(const struct profile *profile, uint32_t id, const struct line_topic *topic)
{
    const struct function *function = &profile->functions.items[id];
    const char *path = profile->files.items[function->file].path;
    if (!string_equal(function->name, topic->function))
        return 0;
    const char *module = profile->modules.items[function->module].name;
    return 1 + (topic->line == function->line) +
           2 * (topic->file && path && string_equal(topic->file, path)) +
           4 * (topic->module && string_equal(topic->module, module));
}

/* Returns the function, or 0 if a search for these words does not find it. */
static uint32_t append_selector(struct buffer *selector, const struct charges *charges,
                                const char *words, const struct line_topic *topic)
{
    AUTO_VECTOR match_vector matches = {0};
    error_destroy(function_search(charges, words, &matches));
    size_t best = 0;
    uint32_t best_likeness = 0;
    for (size_t i = 0; i < matches.count; i++) {
        const uint32_t fit = likeness(charges->profile, matches.items[i].function, topic);
        best = fit > best_likeness ? i : best;
        best_likeness = MAX(fit, best_likeness);
    }
    if (!best_likeness)
        return 0;
    if (matches.count == 1)
        buffer_append_string(selector, words);
    else if (string_equal(words, topic->function))
        buffer_printf(selector, "%s#%zu", words, best + 1);
    else
        function_selector_append(selector, charges->profile, words, &matches, best);
    return matches.items[best].function;
}

/* The tree's own limit is of the whole, and would leave nothing of most functions. */
static struct error *limit_tree(struct place *place, const struct query *query, uint32_t function,
                                struct interner *strings)
{
    AUTO_COSTS struct stack_costs costs;
    TRY(stack_costs_collect(&costs, query, query->measure));
    AUTO_FREE struct tally *tallies = tally_by_function(query->profile, &costs);
    const double least_pct = cost_pct(&costs, tallies[function].total) / 100;
    AUTO_FREE char *text = string_format("%.1g", least_pct >= FINEST_PCT ? least_pct : 0);
    if (!string_equal(text, "1"))
        place_set(place,
                  (struct setting){"min-pct", interner_string(strings, text), SETTING_OF_VIEW});
    return NULL;
}

static struct error *find_selector(struct buffer *selector, uint32_t *function,
                                   const struct query *query, const struct line_topic *topic)
{
    AUTO_BUFFER struct buffer bare = {0};
    bare_name_append(&bare, topic->function);
    const char *const names[] = {buffer_string(&bare), topic->function};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        *function = function_search_sole(query, names[i]);
        if (*function && likeness(query->profile, *function, topic)) {
            buffer_append_string(selector, names[i]);
            return NULL;
        }
    }
    AUTO_CHARGES struct charges charges;
    TRY(charges_collect(&charges, query));
    *function = append_selector(selector, &charges, names[0], topic)
                    ?: append_selector(selector, &charges, names[1], topic);
    return *function ? NULL
                     : error_no_data("nothing that is shown was measured in a function %s",
                                     topic->function);
}

struct error *place_choose_function(struct place *place, struct printer *printer,
                                    const struct line_topic *topic, struct interner *strings)
{
    const struct query *query = NULL;
    TRY(printer_query(printer, place, &query));
    AUTO_BUFFER struct buffer selector = {0};
    uint32_t function = 0;
    TRY(find_selector(&selector, &function, query, topic));
    place->function = interner_string(strings, buffer_string(&selector));
    place->full_name = interner_string(strings, topic->function);
    return place->view == &tree_view ? limit_tree(place, query, function, strings) : NULL;
}

char *function_pattern(const char *name)
{
    AUTO_BUFFER struct buffer pattern = {0};
    buffer_append_byte(&pattern, '^');
    for (; *name; name++) {
        if (strchr("\\^$.|?*+()[{", *name))
            buffer_append_byte(&pattern, '\\');
        buffer_append_byte(&pattern, (uint8_t)*name);
    }
    buffer_append_byte(&pattern, '$');
    return buffer_take_string(&pattern);
}
