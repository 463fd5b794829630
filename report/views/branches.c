/* Mispredicted branches: in all, and by site, function or kind. */
#include "common/base/file.h"
#include "common/base/id_map.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/pmu/branch_totals.h"
#include "common/profile/passes.h"
#include "report/views/views.h"

enum {
    SHARE_TEXT,
    SHARE_BAR,
    MISPREDICTED_TEXT,
    EXECUTED_TEXT,
    RATE_TEXT,
    FUNCTION,
    PLACE_TEXT,
    FILE_NAME,
    LINE,
    ADDRESS,
    KIND,
    EXECUTED,
    MISPREDICTED,
    RATE,
    SHARE,
    MODULE,
    SOURCE,
};

static const struct column columns[] = {
    [SHARE_TEXT] = {NULL, "Share", COLUMN_PERCENT},
    [SHARE_BAR] = {NULL, "", COLUMN_BAR},
    [MISPREDICTED_TEXT] = {NULL, "Missed", COLUMN_COUNT},
    [EXECUTED_TEXT] = {NULL, "Executed", COLUMN_COUNT},
    [RATE_TEXT] = {NULL, "Rate", COLUMN_PERCENT},
    [FUNCTION] = {"function", "Function", COLUMN_FUNCTION},
    [PLACE_TEXT] = {NULL, "Where", COLUMN_PATH},
    [FILE_NAME] = {"file", NULL, COLUMN_PATH},
    [LINE] = {"line", NULL, COLUMN_ID},
    [ADDRESS] = {"address", "Address", COLUMN_ADDRESS},
    [KIND] = {"kind", "Kind", COLUMN_TEXT},
    [EXECUTED] = {"executed", NULL, COLUMN_COUNT},
    [MISPREDICTED] = {"mispredicted", NULL, COLUMN_COUNT},
    [RATE] = {"mispredict_pct", NULL, COLUMN_PERCENT},
    [SHARE] = {"share_pct", NULL, COLUMN_PERCENT},
    [MODULE] = {"module", NULL, COLUMN_TEXT},
    /* In every row, so that CSV cannot pass a simulation off as measured. */
    [SOURCE] = {"source", NULL, COLUMN_TEXT},
};

struct builder {
    const struct view_request *request;
    struct document *document;
    const struct branch_sites *sites;
    uint64_t all_mispredicted; /* the base of the shares */
};

static struct value *add_row(const struct builder *builder, struct branch_count count, double pct)
{
    struct value *cells = table_add_row(builder->document->rows, NULL, 0);
    cells[SHARE] = cells[SHARE_TEXT] = cells[SHARE_BAR] = value_real(
        branch_count_pct((struct branch_count){builder->all_mispredicted, count.mispredicted}));
    cells[MISPREDICTED] = cells[MISPREDICTED_TEXT] = value_number(count.mispredicted);
    cells[EXECUTED] = cells[EXECUTED_TEXT] = value_number(count.executed);
    cells[RATE] = cells[RATE_TEXT] = value_real(pct);
    cells[SOURCE] = value_text(branch_source_name(builder->sites->source));
    return cells;
}

static void add_place(const struct builder *builder, const struct branch_site *site, bool by_site)
{
    const struct profile *profile = builder->request->profile;
    const enum branch_source source = builder->sites->source;
    /* Samples of all branches skid to other addresses than those of the misses do. */
    const bool has_executed = site->tally.sightings && !(by_site && source == BRANCH_SOURCE_SKID);
    struct value *cells =
        add_row(builder,
                (struct branch_count){has_executed ? site->tally.executed : NOT_MEASURED,
                                      site->tally.mispredicted},
                has_executed ? branch_tally_pct(site->tally, source) : NAN);

    const struct location *location = frame_innermost(profile, &profile->frames.items[site->frame]);
    const struct function *function = &profile->functions.items[location->function];
    const char *path = profile->files.items[by_site ? location->file : function->file].path;
    const uint32_t line = by_site ? location->line : function->line;
    const char *module = profile->modules.items[site->module].name;
    cells[FUNCTION] = value_text(function->name);
    cells[MODULE] = value_text(module);
    cells[FILE_NAME] = value_text(path);
    cells[LINE] = value_nonzero(line);
    cells[PLACE_TEXT] = value_text(
        path && line ? arena_format(&builder->document->arena, "%s:%u", path_basename(path), line)
                     : module);
    if (by_site) {
        cells[ADDRESS] = site->frame ? value_number(site->address) : VALUE_NULL;
        cells[KIND] = value_text(branch_kind_name(site->kind));
    }
}

static int compare_mispredicts(const void *left, const void *right)
{
    const struct branch_site *a = left, *b = right;
    return COMPARE(b->tally.mispredicted, a->tally.mispredicted)
               ?: COMPARE(b->tally.executed, a->tally.executed)
               ?: COMPARE(key_pair(a->frame, a->kind), key_pair(b->frame, b->kind));
}

static void add_places(struct builder *builder, bool by_site)
{
    const struct profile *profile = builder->request->profile;
    AUTO_VECTOR VECTOR(struct branch_site) places = {0};
    struct id_map numbers = {0};
    builder->all_mispredicted = 0;
    VECTOR_EACH (site, &builder->sites->sites) {
        const uint64_t key =
            by_site ? places.count
                    : frame_innermost(profile, &profile->frames.items[site->frame])->function;
        const uint32_t number = id_map_intern(&numbers, key, (uint32_t)places.count + 1);
        if (number > places.count)
            vector_push(&places, *site);
        else
            branch_tally_add(&places.items[number - 1].tally, site->tally);
        builder->all_mispredicted += site->tally.mispredicted;
    }
    id_map_deinit(&numbers);
    vector_sort(&places, compare_mispredicts);
    const size_t shown = MIN(places.count, builder->request->row_limit);
    for (size_t i = 0; i < shown; i++)
        add_place(builder, &places.items[i], by_site);
    builder->document->omitted_rows = places.count - shown;
}

static void add_kinds(struct builder *builder, const struct branch_totals *totals)
{
    struct document *document = builder->document;
    /* A branch stack's kinds are of taken branches, and the counters' total is of all. */
    const bool comparable =
        !totals->kinds_from_sites || builder->sites->source != BRANCH_SOURCE_STACK;
    builder->all_mispredicted = comparable ? totals->all.mispredicted : NOT_MEASURED;
    for (enum branch_kind kind = BRANCH_CONDITIONAL; kind < BRANCH_KIND_COUNT; kind++) {
        const struct branch_count count = totals->of_kind[kind];
        if (count.mispredicted != NOT_MEASURED)
            add_row(builder, count, branch_count_pct(count))[KIND] =
                value_text(branch_kind_name(kind));
    }
    if (!document->rows->row_count) {
        add_row(builder, totals->all, branch_count_pct(totals->all))[KIND] = value_text("all");
        document_footnote(document, "This CPU does not count mispredicts by kind.");
    } else if (totals->kinds_from_sites) {
        document_footnote(document, "%s", branch_source_caveat(builder->sites->source));
    } else {
        document_footnote(document,
                          "From the CPU's counters. Its kinds may overlap, as an indirect "
                          "call is two of them, and some CPUs leave kinds out.");
    }
}

static const char *headline(const struct branch_totals *totals, enum branch_source source,
                            struct arena *arena)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "Mispredicted branches (%s)", branch_source_name(source));
    const double pct = branch_count_pct(totals->all);
    if (!isnan(pct))
        buffer_printf(&text, ": %.2f%% of %s", pct, format_magnitude(totals->all.executed).text);
    const double per_thousand = misses_per_thousand_instructions(totals);
    if (!isnan(per_thousand))
        buffer_printf(&text, ", %.2f per thousand instructions", per_thousand);
    return arena_string(arena, buffer_string(&text));
}

static void set_totals(struct document *document, const struct branch_totals *totals,
                       enum branch_source source)
{
    document->title = headline(totals, source, &document->arena);
    document_set(document, "source", COLUMN_TEXT, value_text(branch_source_name(source)));
    document_set(document, "executed", COLUMN_COUNT, value_number(totals->all.executed));
    document_set(document, "mispredicted", COLUMN_COUNT, value_number(totals->all.mispredicted));
    document_set(document, "mispredict_pct", COLUMN_PERCENT,
                 value_real(branch_count_pct(totals->all)));
    document_set(document, "instructions", COLUMN_COUNT, value_number(totals->instructions));
    document_set(document, "mispredicts_per_kilo_instruction", COLUMN_REAL,
                 value_real(misses_per_thousand_instructions(totals)));
}

static struct error *explain_no_sites(const struct profile *profile)
{
    if (profile_has_records(profile, RECORD_BRANCH_SITES))
        return error_no_data("the filters leave no branches");
    return error_no_data("%s", profile_note(profile, NOTE_SIMULATION_INCOMPLETE)
                                   ?: "no branch was sampled. Record a longer run");
}

static struct error *build(const struct view_request *request, struct document *document)
{
    enum branch_source source;
    TRY(branch_source_load(request->profile, &source));
    AUTO_BRANCH_SITES struct branch_sites sites;
    AUTO_ERROR struct error *no_sites = branch_sites_load(&sites, request->profile);
    if (!no_sites && !sites.sites.count)
        no_sites = explain_no_sites(request->profile);
    struct branch_totals totals;
    AUTO_ERROR struct error *no_totals = branch_totals_load(&totals, request->profile, &sites);

    const bool by_kind = string_equal(request->by, "kind");
    if (no_totals && (no_sites || by_kind))
        return TAKE(no_totals);
    if (no_sites && totals.all.mispredicted == NOT_MEASURED)
        return TAKE(no_sites);
    if (no_totals)
        document_warn(document, "branch-totals-unavailable", "%s", no_totals->message);
    if (no_sites && !by_kind)
        document_warn(document, NOTE_NO_BRANCH_SITES, "%s", no_sites->message);

    set_totals(document, &totals, source);
    DOCUMENT_ROWS(document, columns);
    struct builder builder = {request, document, &sites};
    if (by_kind || no_sites) {
        add_kinds(&builder, &totals);
    } else {
        add_places(&builder, string_equal(request->by, "site"));
        document_footnote(document, "%s", branch_source_caveat(source));
    }
    return NULL;
}

const struct view branches_view = {
    .name = "branches",
    .summary = "mispredicted branches, and the lines they are on",
    .by = "site|function|kind",
    .text_rows = 15,
    .build = build,
};
