#include "common/annotation/subject.h"

#include "common/annotation/views.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/message.h"
#include "common/cli/suggest.h"
#include "common/code/function_search.h"
#include "common/code/listing_rows.h"
#include "common/code/listing_warnings.h"
#include "common/graph/block_graph.h"
#include "common/graph/graphviz.h"
#include "common/render/escape.h"
#include "common/render/short_name.h"

#include <inttypes.h>

#define CANDIDATES_SHOWN 20

#define MEMBER(name) offsetof(struct subject_options, name)
const struct option_spec subject_specs[] = {
    {"all", 0, OPTION_FLAG, MEMBER(all), NULL, "show the cold stretches too"},
    {"fold", 0, OPTION_PERCENT, MEMBER(fold_pct), "PCT",
     "what has less of the function's cost is cold (default 0.5)"},
    {"syntax", 0, OPTION_CHOICE, MEMBER(listing.disassembler.syntax), "att|intel",
     "of x86 assembly (default att)"},
    {"objdump", 0, OPTION_STRING, MEMBER(listing.disassembler.objdump), "PATH",
     "the GNU objdump to disassemble with"},
    {"source-map", 0, OPTION_STRINGS, MEMBER(listing.source.prefix_maps), "OLD=NEW",
     "look under NEW for source recorded under OLD; repeatable"},
    {"nodes", 0, OPTION_COUNT, MEMBER(node_limit), "N", "cfg draws at most N blocks (default 24)"},
    {"timeout", 0, OPTION_DURATION, MEMBER(timeout_ns), "TIME",
     "the longest that Graphviz may take (default 20s)"},
    {0},
};

const struct subject_options subject_defaults = {
    .fold_pct = 0.5,
    .node_limit = BLOCK_GRAPH_NODES,
    .timeout_ns = GRAPHVIZ_TIMEOUT_NS,
};

static void list_candidate(const struct charges *charges, const char *query,
                           const match_vector *matches, size_t index)
{
    const struct profile *profile = charges->profile;
    const struct function *function = &profile->functions.items[matches->items[index].function];
    AUTO_BUFFER struct buffer selector = {0};
    function_selector_append(&selector, profile, query, matches, index);

    AUTO_BUFFER struct buffer line = {0};
    escape_shell(&line, buffer_string(&selector));
    buffer_append_string(&line, "  (");
    if (strpbrk(buffer_string(&selector), "@#")) {
        short_name_append(&line, function->name, 100);
        buffer_append_string(&line, ", ");
    }
    const char *path = profile->files.items[function->file].path;
    if (path)
        buffer_printf(&line, "%s:%" PRIu32 ", ", path_basename(path), function->line);
    message("%6.2f%%  %s%s)", fmax(0, cost_pct(&charges->sampled, matches->items[index].self)),
            buffer_string(&line), profile->modules.items[function->module].name);
}

/* Without a view's name, a misspelt one arrives here as a function's. */
static struct error *blame_view_name(struct error *error, const char *query)
{
    struct suggestion suggestion = {.word = query};
    static const char *const views[] = {"source", "asm", "blocks", "cfg", "callgraph"};
    for (size_t i = 0; i < ARRAY_COUNT(views); i++)
        suggestion_offer(&suggestion, views[i]);
    if (!suggestion.best)
        return error;
    error_destroy(error);
    return error_usage("'%s' is neither a view nor a function. Did you mean '%s'?", query,
                       suggestion.best);
}

static struct error *list_named(struct subject *subject, const char *query, bool may_be_view,
                                const struct listing_options *options)
{
    AUTO_VECTOR match_vector matches = {0};
    struct error *error = function_search(&subject->charges, query, &matches);
    if (error)
        return may_be_view ? blame_view_name(error, query) : error;
    if (matches.count == 1)
        return listing_build(&subject->listing, &subject->charges, matches.items[0].function,
                             options);
    for (size_t i = 0; i < MIN(matches.count, CANDIDATES_SHOWN); i++)
        list_candidate(&subject->charges, query, &matches, i);
    return error_failed("'%s' is ambiguous: it fits %zu functions. Pick one by naming it as above",
                        query, matches.count);
}

static bool is_in_a_file(const struct profile *profile, uint32_t function)
{
    return profile->modules.items[profile->functions.items[function].module].kind == MODULE_ELF;
}

/* Of kernel and JIT code there is usually nothing to show; the program's own is then more use. */
static struct error *list_hottest(struct subject *subject, const struct listing_options *options,
                                  struct document *document)
{
    const struct profile *profile = subject->charges.profile;
    struct listing *listing = &subject->listing;
    AUTO_VECTOR match_vector matches = {0};
    functions_by_heat(&subject->charges, &matches);
    if (!matches.count)
        return error_no_data("no sample fell in a known function. Name one, or see in kreport info "
                             "where symbols were looked for");
    TRY(listing_build(listing, &subject->charges, matches.items[0].function, options));
    if (!listing->symbols.items[0].no_code || listing->has_lines ||
        is_in_a_file(profile, listing->function))
        return NULL;
    VECTOR_EACH (match, &matches) {
        if (!is_in_a_file(profile, match->function))
            continue;
        document_warn(document, "hottest-skipped",
                      "passed over %s, which is hotter but has no machine code. Name it to see how "
                      "to get that",
                      listing->name);
        listing_deinit(listing);
        return listing_build(listing, &subject->charges, match->function, options);
    }
    return NULL;
}

static struct error *check_options(const struct subject_options *options)
{
    VECTOR_EACH (map, &options->listing.source.prefix_maps)
        if (!strchr(*map, '='))
            return error_usage("--source-map takes OLD=NEW, not '%s'", *map);
    return NULL;
}

struct error *subject_open(struct subject *subject, const struct view_request *request,
                           uint32_t uses, struct document *document)
{
    subject->options = request->options;
    TRY(check_options(subject->options));
    TRY(charges_collect(&subject->charges, request->query));
    if (uses & USES_CODE)
        data_notes_init(&subject->charges.data, request->query);
    struct listing_options options = subject->options->listing;
    options.read_source = uses & USES_SOURCE;
    options.disassemble = uses & USES_CODE;
    if (request->operands.count)
        TRY(list_named(subject, request->operands.items[0],
                       string_equal(document->view, listing_view.name), &options));
    else
        TRY(list_hottest(subject, &options, document));
    if ((uses & NEEDS_CODE) == NEEDS_CODE)
        TRY(listing_need_code(&subject->listing));
    listing_describe(&subject->listing, document);
    listing_warn(&subject->listing, &options, document);
    return NULL;
}

void subject_deinit(struct subject *subject)
{
    listing_deinit(&subject->listing);
    charges_deinit(&subject->charges);
}
