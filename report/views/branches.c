/* Mispredicted branches: in all, and by site, function or kind. */
#include "report/views/branches.h"

#include "common/base/file.h"
#include "common/base/id_map.h"
#include "common/base/text.h"
#include "common/cli/units.h"
#include "common/pmu/branch_totals.h"
#include "common/profile/passes.h"
#include "report/views/views.h"

static const struct column columns[] = {
    SCREEN_COLUMN(branch_row, share_pct, "Share", COLUMN_PERCENT),
    SCREEN_COLUMN(branch_row, share_pct, "", COLUMN_BAR),
    SCREEN_COLUMN(branch_row, mispredicted, "Missed", COLUMN_COUNT),
    SCREEN_COLUMN(branch_row, executed, "Executed", COLUMN_COUNT),
    SCREEN_COLUMN(branch_row, mispredict_pct, "Rate", COLUMN_PERCENT),
    COLUMN(branch_row, function, "Function", COLUMN_FUNCTION),
    SCREEN_COLUMN(branch_row, place, "Where", COLUMN_PATH),
    DATA_COLUMN(branch_row, file, COLUMN_PATH),
    DATA_COLUMN(branch_row, line, COLUMN_ID),
    COLUMN(branch_row, address, "Address", COLUMN_ADDRESS),
    COLUMN(branch_row, kind, "Kind", COLUMN_TEXT),
    DATA_COLUMN(branch_row, executed, COLUMN_COUNT),
    DATA_COLUMN(branch_row, mispredicted, COLUMN_COUNT),
    DATA_COLUMN(branch_row, mispredict_pct, COLUMN_PERCENT),
    DATA_COLUMN(branch_row, share_pct, COLUMN_PERCENT),
    DATA_COLUMN(branch_row, module, COLUMN_TEXT),
    /* In every row, so that CSV cannot pass a simulation off as measured. */
    DATA_COLUMN(branch_row, source, COLUMN_TEXT),
};

struct branch_builder {
    const struct view_request *request;
    struct document *document;
    const struct branch_sites *sites;
    uint64_t all_mispredicted; /* the base of the shares */
};

static struct branch_row *add_row(const struct branch_builder *builder, struct branch_count count,
                                  double pct)
{
    const struct branch_count of_all = {builder->all_mispredicted, count.mispredicted};
    return TABLE_ADD(
        builder->document->rows, branch_row, .share_pct = real_cell(branch_count_pct(of_all)),
        .mispredicted = number_cell(count.mispredicted), .executed = number_cell(count.executed),
        .mispredict_pct = real_cell(pct), .source = branch_source_name(builder->sites->source));
}

static void add_place(const struct branch_builder *builder, const struct branch_site *site,
                      bool by_site)
{
    const struct profile *profile = builder->request->profile;
    const enum branch_source source = builder->sites->source;
    /* Samples of all branches skid to other addresses than those of the misses do. */
    const bool has_executed = site->tally.sightings && !(by_site && source == BRANCH_SOURCE_SKID);
    struct branch_row *row =
        add_row(builder,
                (struct branch_count){has_executed ? site->tally.executed : NOT_MEASURED,
                                      site->tally.mispredicted},
                has_executed ? branch_tally_pct(site->tally, source) : NAN);

    const struct location *location = frame_innermost(profile, &profile->frames.items[site->frame]);
    const struct function *function = &profile->functions.items[location->function];
    const char *path = profile->files.items[by_site ? location->file : function->file].path;
    const uint32_t line = by_site ? location->line : function->line;
    const char *module = profile->modules.items[site->module].name;
    row->function = function->name;
    row->module = module;
    row->file = path;
    row->line = nonzero_cell(line);
    row->place = path && line
                     ? arena_format(&builder->document->arena, "%s:%u", path_basename(path), line)
                     : module;
    if (by_site) {
        row->address = number_cell(site->frame ? site->address : NOT_MEASURED);
        row->kind = branch_kind_name(site->kind);
    }
}

static int compare_mispredicts(const void *left, const void *right)
{
    const struct branch_site *a = left, *b = right;
    return COMPARE(b->tally.mispredicted, a->tally.mispredicted)
               ?: COMPARE(b->tally.executed, a->tally.executed)
               ?: COMPARE(key_pair(a->frame, a->kind), key_pair(b->frame, b->kind));
}

static void add_places(struct branch_builder *builder, bool by_site)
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

static void add_kinds(struct branch_builder *builder, const struct branch_totals *totals)
{
    struct document *document = builder->document;
    /* A branch stack's kinds are of taken branches, and the counters' total is of all. */
    const bool comparable =
        !totals->kinds_from_sites || builder->sites->source != BRANCH_SOURCE_STACK;
    builder->all_mispredicted = comparable ? totals->all.mispredicted : NOT_MEASURED;
    for (enum branch_kind kind = BRANCH_CONDITIONAL; kind < BRANCH_KIND_COUNT; kind++) {
        const struct branch_count count = totals->of_kind[kind];
        if (count.mispredicted != NOT_MEASURED)
            add_row(builder, count, branch_count_pct(count))->kind = branch_kind_name(kind);
    }
    if (!document->rows->row_count) {
        add_row(builder, totals->all, branch_count_pct(totals->all))->kind = "all";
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

struct branch_members {
    const char *source;
    struct number_cell executed;
    struct number_cell mispredicted;
    struct real_cell mispredict_pct;
    struct number_cell instructions;
    struct real_cell mispredicts_per_kilo_instruction;
};

static const struct column member_columns[] = {
    DATA_COLUMN(branch_members, source, COLUMN_TEXT),
    DATA_COLUMN(branch_members, executed, COLUMN_COUNT),
    DATA_COLUMN(branch_members, mispredicted, COLUMN_COUNT),
    DATA_COLUMN(branch_members, mispredict_pct, COLUMN_PERCENT),
    DATA_COLUMN(branch_members, instructions, COLUMN_COUNT),
    DATA_COLUMN(branch_members, mispredicts_per_kilo_instruction, COLUMN_REAL),
};

static void set_totals(struct document *document, const struct branch_totals *totals,
                       enum branch_source source)
{
    document->title = headline(totals, source, &document->arena);
    struct branch_members *members = DOCUMENT_MEMBERS(document, branch_members, member_columns);
    members->source = branch_source_name(source);
    members->executed = number_cell(totals->all.executed);
    members->mispredicted = number_cell(totals->all.mispredicted);
    members->mispredict_pct = real_cell(branch_count_pct(totals->all));
    members->instructions = number_cell(totals->instructions);
    members->mispredicts_per_kilo_instruction = real_cell(misses_per_thousand_instructions(totals));
}

static struct error *explain_no_sites(const struct profile *profile)
{
    if (profile_has_records(profile, RECORD_BRANCH_SITES))
        return error_no_data("the filters leave no branches");
    return error_no_data("%s", profile_note(profile, NOTE_SIMULATION_INCOMPLETE)
                                   ?: "no branch was sampled. Record a longer run");
}

static bool has_kinds(const struct branch_sites *sites)
{
    VECTOR_EACH (site, &sites->sites)
        if (site->kind != BRANCH_UNKNOWN)
            return true;
    return false;
}

static struct error *build(const struct view_request *request, struct document *document)
{
    enum branch_source source;
    TRY(branch_source_load(request->profile, &source));
    AUTO_BRANCH_SITES struct branch_sites sites;
    AUTO_ERROR struct error *no_sites = branch_sites_load(&sites, request->query);
    if (!no_sites && !sites.sites.count)
        no_sites = explain_no_sites(request->profile);
    struct branch_totals totals;
    AUTO_ERROR struct error *no_totals = branch_totals_load(&totals, request->query, &sites);

    const bool by_kind = string_equal(request->by, "kind");
    if (no_totals && (no_sites || by_kind))
        return TAKE(no_totals);
    if (no_sites && totals.all.mispredicted == NOT_MEASURED)
        return TAKE(no_sites);
    if (by_kind && profile_note(request->profile, NOTE_BRANCH_ENTRIES) && !has_kinds(&sites))
        return error_no_data("these branch stacks do not tell the kinds of branch. Record with "
                             "'perf record -j any,save_type'");
    if (no_totals)
        document_warn(document, "branch-totals-unavailable", "%s", no_totals->message);
    if (no_sites && !by_kind)
        document_warn(document, NOTE_NO_BRANCH_SITES, "%s", no_sites->message);

    set_totals(document, &totals, source);
    DOCUMENT_ROWS(document, columns);
    struct branch_builder builder = {request, document, &sites};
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
