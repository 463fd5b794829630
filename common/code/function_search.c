#include "common/code/function_search.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/suggest.h"
#include "common/render/short_name.h"

#include <inttypes.h>

#define SELECTOR_NAME_LIMIT 70

/* From the worst to the best. */
enum fit {
    FIT_NONE,
    FIT_PART_ANY_CASE,
    FIT_PART,
    FIT_PART_OF_BARE_NAME,
    FIT_INNER_NAME,
    FIT_BARE_NAME,
    FIT_EXACT
};

static bool ends_at_separator(const char *text, const char *ending, char separator)
{
    const size_t size = strlen(text), ending_size = strlen(ending);
    return string_ends_with(text, ending) &&
           (size == ending_size || text[size - ending_size - 1] == separator);
}

static enum fit fit_of(const struct function *function, const char *name)
{
    if (string_equal(function->name, name))
        return FIT_EXACT;
    for (const struct function_part *part = function->parts; part; part = part->next)
        if (string_equal(part->symbol, name))
            return FIT_EXACT;

    AUTO_BUFFER struct buffer buffer = {0};
    bare_name_append(&buffer, function->name);
    const char *bare = buffer_string(&buffer);
    if (string_equal(bare, name))
        return FIT_BARE_NAME;
    if (ends_at_separator(bare, name, ':') || ends_at_separator(bare, name, '.'))
        return FIT_INNER_NAME;
    if (strstr(bare, name))
        return FIT_PART_OF_BARE_NAME;
    if (strstr(function->name, name))
        return FIT_PART;
    return strcasestr(function->name, name) ? FIT_PART_ANY_CASE : FIT_NONE;
}

static bool is_at(const struct profile *profile, const struct function *function, const char *place)
{
    if (ends_at_separator(profile->modules.items[function->module].path, place, '/'))
        return true;
    const char *path = profile->files.items[function->file].path;
    if (!path)
        return false;
    AUTO_FREE char *with_line = string_format("%s:%" PRIu32, path, function->line);
    return ends_at_separator(path, place, '/') || ends_at_separator(with_line, place, '/');
}

/* One match a function, for the caller to free. */
static struct function_match *weigh_functions(const struct charges *charges, bool inlined_too)
{
    const struct profile *profile = charges->profile;
    AUTO_FREE struct cost *by_frame = NEW_ARRAY(struct cost, profile->frames.count);
    VECTOR_EACH (entry, &charges->sampled.stacks)
        cost_add(&by_frame[profile->stacks.items[entry->stack].frame], entry->cost);

    struct function_match *all = NEW_ARRAY(struct function_match, profile->functions.count);
    AUTO_FREE size_t *last_frame = NEW_ARRAY(size_t, profile->functions.count);
    for (size_t index = 1; index < profile->frames.count; index++) {
        const struct frame *frame = &profile->frames.items[index];
        const struct location *outermost = frame_outermost(profile, frame);
        const struct location *level = inlined_too ? frame_innermost(profile, frame) : outermost;
        for (; level <= outermost; level++) {
            struct function_match *match = &all[level->function];
            if (last_frame[level->function] != index)
                cost_add(&match->self, by_frame[index]);
            last_frame[level->function] = index;
            match->active |= charges->activity[index] != 0;
        }
    }
    VECTOR_EACH (site, &charges->branches.sites)
        all[frame_outermost(profile, &profile->frames.items[site->frame])->function].mispredicted +=
            site->tally.mispredicted;
    for (uint32_t function = 0; function < profile->functions.count; function++) {
        all[function].function = function;
        all[function].is_left_out = charges->query->options->no_inline && !last_frame[function] &&
                                    !profile->functions.items[function].parts;
    }
    return all;
}

static int compare_matches(const void *left, const void *right)
{
    const struct function_match *a = left, *b = right;
    int order = COMPARE(b->self.weight, a->self.weight);
    order = order ? order : COMPARE(b->mispredicted, a->mispredicted);
    return order ? order : COMPARE(a->function, b->function);
}

static void find_matches(const struct profile *profile, const struct function_match *all,
                         const char *name, const char *place, match_vector *matches)
{
    uint32_t best = 0;
    for (size_t i = FUNCTION_FIRST_REAL; i < profile->functions.count; i++) {
        const struct function *function = &profile->functions.items[i];
        const enum fit fit = fit_of(function, name);
        if (fit == FIT_NONE || all[i].is_left_out || (place && !is_at(profile, function, place)))
            continue;
        /* Among equally good names, filters such as --module decide. */
        const uint32_t rank = 2 * fit + all[i].active;
        if (rank > best)
            matches->count = 0;
        best = MAX(best, rank);
        if (rank == best)
            vector_push(matches, all[i]);
    }
    vector_sort(matches, compare_matches);
}

/* Names hold '@' and '#' themselves, so each is a separator only if the whole finds nothing. */
static void find_by_place(const struct profile *profile, const struct function_match *all,
                          const char *query, match_vector *matches)
{
    find_matches(profile, all, query, NULL, matches);
    const char *at = strrchr(query, '@');
    if (matches->count || !at)
        return;
    AUTO_FREE char *name = string_copy_bytes(query, (size_t)(at - query));
    find_matches(profile, all, name, at + 1, matches);
}

static void find_by_number(const struct profile *profile, const struct function_match *all,
                           const char *query, match_vector *matches)
{
    const char *mark = strrchr(query, '#');
    if (!mark)
        return;
    char *end;
    const uint64_t number = strtoull(mark + 1, &end, 10);
    AUTO_FREE char *rest = string_copy_bytes(query, (size_t)(mark - query));
    find_by_place(profile, all, rest, matches);
    const bool valid = !*end && number >= 1 && number <= matches->count;
    if (valid)
        matches->items[0] = matches->items[number - 1];
    matches->count = valid;
}

static struct error *no_such_function(const struct profile *profile, const char *query)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    AUTO_BUFFER struct buffer bare = {0};
    struct suggestion suggestion = {.word = query};
    for (size_t i = FUNCTION_FIRST_REAL; i < profile->functions.count; i++) {
        bare.size = 0;
        bare_name_append(&bare, profile->functions.items[i].name);
        const char *name = arena_string(&arena, buffer_string(&bare));
        const char *scope_end = strrchr(name, ':');
        suggestion_offer(&suggestion, name);
        if (scope_end)
            suggestion_offer(&suggestion, scope_end + 1);
    }
    struct error *error = error_failed("no function '%s' in the recording", query);
    if (suggestion.best)
        return error_remedy(error, "Did you mean '%s'?", suggestion.best);
    return error_remedy(error,
                        "It holds only those that were sampled: kreport hotspots lists them");
}

struct error *function_search(const struct charges *charges, const char *query,
                              match_vector *matches)
{
    AUTO_FREE struct function_match *all = weigh_functions(charges, true);
    find_by_place(charges->profile, all, query, matches);
    if (!matches->count)
        find_by_number(charges->profile, all, query, matches);
    return matches->count ? NULL : no_such_function(charges->profile, query);
}

/* Costs only rank names that fit equally well. Under --no-inline, frames tell what is left out. */
uint32_t function_search_sole(const struct query *query, const char *words)
{
    const struct profile *profile = query->profile;
    AUTO_FREE struct function_match *all =
        NEW_ARRAY(struct function_match, profile->functions.count);
    for (uint32_t function = 0; function < profile->functions.count; function++)
        all[function].function = function;
    AUTO_VECTOR match_vector matches = {0};
    find_by_place(profile, all, words, &matches);
    const uint32_t sole = matches.count == 1 ? matches.items[0].function : 0;
    return query->options->no_inline && !profile->functions.items[sole].parts ? 0 : sole;
}

static bool only_one_fits(const struct profile *profile, const match_vector *matches,
                          const char *name, const char *place)
{
    size_t count = 0;
    VECTOR_EACH (match, matches) {
        const struct function *function = &profile->functions.items[match->function];
        count += name ? fit_of(function, name) >= FIT_BARE_NAME : is_at(profile, function, place);
    }
    return count == 1;
}

void function_selector_append(struct buffer *selector, const struct profile *profile,
                              const char *query, const match_vector *matches, size_t index)
{
    const struct function *function = &profile->functions.items[matches->items[index].function];
    AUTO_BUFFER struct buffer bare = {0};
    bare_name_append(&bare, function->name);
    const char *names[] = {buffer_string(&bare), function->name};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (strlen(names[i]) <= SELECTOR_NAME_LIMIT &&
            only_one_fits(profile, matches, names[i], NULL)) {
            buffer_append_string(selector, names[i]);
            return;
        }
    const char *path = profile->files.items[function->file].path;
    const char *file = path ? path_basename(path) : NULL;
    AUTO_FREE char *line = file ? string_format("%s:%" PRIu32, file, function->line) : NULL;
    const char *places[] = {file, profile->modules.items[function->module].name, line};
    for (size_t i = 0; i < ARRAY_COUNT(places) && !strchr(query, '@'); i++)
        if (places[i] && !strchr(places[i], '@') &&
            only_one_fits(profile, matches, NULL, places[i])) {
            buffer_printf(selector, "%s@%s", query, places[i]);
            return;
        }
    buffer_printf(selector, "%s#%zu", query, index + 1);
}

void functions_by_heat(const struct charges *charges, match_vector *matches)
{
    AUTO_FREE struct function_match *all = weigh_functions(charges, false);
    for (size_t i = FUNCTION_FIRST_REAL; i < charges->profile->functions.count; i++)
        if (all[i].self.samples || all[i].mispredicted)
            vector_push(matches, all[i]);
    vector_sort(matches, compare_matches);
}
