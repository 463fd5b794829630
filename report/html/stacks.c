/* The measures, their stacks and the names in them, for script/stacks.js and script/measures.js. */
#include "common/query/filter.h"
#include "common/view/caption.h"
#include "report/export/flame.h"
#include "report/html/page.h"
#include "report/html/page_tree.h"
#include "report/html/pieces.h"
#include "report/views/grouping.h"
#include "report/views/views.h"

typedef VECTOR(struct measure_pieces) pieces_vector;

struct piece_label_row {
    const char *subject, *function, *file;
    struct number_cell line;
};

static struct table *label_rows(const struct measure_pieces *pieces, const struct profile *profile,
                                struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(piece_label_row, subject, COLUMN_FUNCTION),
        DATA_COLUMN(piece_label_row, function, COLUMN_FUNCTION),
        DATA_COLUMN(piece_label_row, file, COLUMN_PATH),
        DATA_COLUMN(piece_label_row, line, COLUMN_ID),
    };
    struct table *rows = TABLE_CREATE(arena, columns);
    for (uint32_t number = 1; number <= pieces->labels.keys.count; number++) {
        const struct piece_label *label = interner_key(&pieces->labels, number);
        const struct location *site = &profile->locations.items[label->site];
        TABLE_ADD(rows, piece_label_row,
                  arena_string(arena, interner_key(&pieces->subjects, label->subject)),
                  profile->functions.items[site->function].name,
                  profile->files.items[site->file].path, nonzero_cell(site->line));
    }
    return rows;
}

struct page_measure {
    const char *name, *title, *phrase, *items, *event, *unsampled;
    const char *unit; /* what follows an amount in another tool's unit; else empty */
    struct flag_cell is_sampled, is_cpu_time, is_stated, is_counted, is_amount, by_time, by_thread;
    struct number_cell amount; /* null: it is there for its column's type */
    const struct table *labels;
};

static const struct column measure_columns[] = {
    DATA_COLUMN(page_measure, name, COLUMN_TEXT),
    DATA_COLUMN(page_measure, title, COLUMN_TEXT),
    DATA_COLUMN(page_measure, phrase, COLUMN_TEXT),
    DATA_COLUMN(page_measure, items, COLUMN_TEXT),
    DATA_COLUMN(page_measure, event, COLUMN_TEXT),
    DATA_COLUMN(page_measure, unsampled, COLUMN_TEXT),
    DATA_COLUMN(page_measure, unit, COLUMN_TEXT),
    DATA_COLUMN(page_measure, is_sampled, COLUMN_FLAG),
    DATA_COLUMN(page_measure, is_cpu_time, COLUMN_FLAG),
    DATA_COLUMN(page_measure, is_stated, COLUMN_FLAG),
    DATA_COLUMN(page_measure, is_counted, COLUMN_FLAG),
    DATA_COLUMN(page_measure, is_amount, COLUMN_FLAG),
    DATA_COLUMN(page_measure, by_time, COLUMN_FLAG),
    DATA_COLUMN(page_measure, by_thread, COLUMN_FLAG),
    DATA_COLUMN(page_measure, amount, COLUMN_COUNT),
    DATA_COLUMN(page_measure, labels, COLUMN_TABLE),
};

static struct table *measure_object(struct html_page *page, const struct measure_pieces *pieces)
{
    const struct measure *measure = pieces->measure;
    struct arena *arena = &page->data.arena;
    struct table *table = TABLE_CREATE(arena, measure_columns);
    TABLE_COLUMN(table, page_measure, amount)->type = measure->quantity->column;
    TABLE_ADD(
        table, page_measure, measure->name, measure->title, measure->phrase, measure->items,
        measure->event ? page->profile->events.items[measure->event].name : NULL,
        unsampled_caption(arena, page->profile, measure),
        arena_string(arena,
                     measure_format(measure, 0).text + strlen(measure->quantity->format(0).text)),
        .is_sampled = flag_cell(measure == page->query->sampled),
        .is_cpu_time = flag_cell(measure->is_cpu_time),
        .is_stated = flag_cell(measure_is_stated(measure)),
        .is_counted = flag_cell(measure->is_counted), .is_amount = flag_cell(measure->is_amount),
        .by_time = flag_cell(pieces->steps.count > 0), .by_thread = flag_cell(pieces->by_thread),
        .labels = label_rows(pieces, page->profile, arena));
    return table;
}

struct page_function {
    struct number_cell id, line, kind, inlined_kind;
    const char *function, *module, *file;
};

static struct table *function_rows(const struct page_tree *tree, struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(page_function, id, COLUMN_ID),
        DATA_COLUMN(page_function, function, COLUMN_FUNCTION),
        DATA_COLUMN(page_function, module, COLUMN_TEXT),
        DATA_COLUMN(page_function, file, COLUMN_PATH),
        DATA_COLUMN(page_function, line, COLUMN_ID),
        DATA_COLUMN(page_function, kind, COLUMN_ID),
        DATA_COLUMN(page_function, inlined_kind, COLUMN_ID),
    };
    const struct profile *profile = tree->profile;
    struct table *rows = TABLE_CREATE(arena, columns);
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct function *function = &profile->functions.items[id];
        if (tree->functions[id])
            TABLE_ADD(rows, page_function, number_cell(id), nonzero_cell(function->line),
                      number_cell(flame_kind_of(profile, &(struct call_node){id})),
                      number_cell(flame_kind_of(profile, &(struct call_node){id, .inlined = true})),
                      function->name,
                      function->module ? profile->modules.items[function->module].name : NULL,
                      profile->files.items[function->file].path);
    }
    return rows;
}

/* These lists have an entry for every id, which is null if nothing needs it. */
static struct table *file_list(const struct page_tree *tree, struct arena *arena)
{
    struct table *list = LIST_CREATE(arena, text_item, text, COLUMN_PATH);
    for (size_t id = 0; id < tree->profile->files.count; id++)
        TABLE_ADD(list, text_item, tree->files[id] ? tree->profile->files.items[id].path : NULL);
    return list;
}

static struct table *module_list(const struct profile *profile, struct arena *arena)
{
    struct table *list = LIST_CREATE(arena, text_item, text, COLUMN_TEXT);
    VECTOR_EACH (module, &profile->modules)
        TABLE_ADD(list, text_item, module->name);
    return list;
}

struct page_thread {
    struct number_cell id, leader;
    struct hotspot_row labels;
};

static struct table *thread_rows(const pieces_vector *all, const struct profile *profile,
                                 struct arena *arena)
{
    static const struct column columns[] = {
        DATA_COLUMN(page_thread, id, COLUMN_ID),
        DATA_COLUMN(page_thread, leader, COLUMN_ID),
        PART_COLUMN(page_thread, labels., pid, NULL, COLUMN_ID),
        PART_COLUMN(page_thread, labels., tid, NULL, COLUMN_ID),
        PART_COLUMN(page_thread, labels., thread, NULL, COLUMN_TEXT),
        PART_COLUMN(page_thread, labels., process, NULL, COLUMN_TEXT),
        PART_COLUMN(page_thread, labels., host, NULL, COLUMN_TEXT),
    };
    const struct thread *threads = profile->threads.items;
    AUTO_FREE bool *used = NEW_ARRAY(bool, profile->threads.count);
    VECTOR_EACH (pieces, all)
        VECTOR_EACH (sum, &pieces->sums)
            used[sum->thread] = used[threads[sum->thread].first_of_process] = true;
    struct table *rows = TABLE_CREATE(arena, columns);
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        if (!used[id])
            continue;
        struct page_thread *row = TABLE_ADD(rows, page_thread, number_cell(id),
                                            number_cell(threads[id].first_of_process));
        grouping_named("thread")->label(
            profile, &(struct group_example){.thread = id, .input = threads[id].input}, arena,
            &row->labels);
    }
    return rows;
}

/* Those of the timeline, if --time can name them. On the clock, each axis would need its own. */
static struct steps steps_of(const struct html_page *page)
{
    const bool has_several_clocks =
        page->profile->axis_count > 1 && time_range_is_on_clock(&page->query->options->time);
    if (has_several_clocks || !page_rows(page, &timeline_view, NULL))
        return (struct steps){0};
    return steps_at_most(page->query, DEFAULT_DATA_STEPS);
}

/* Of each event that has stacks, one measure is enough. */
static bool is_shown(const struct query *query, const struct measure *measure)
{
    if (!measure->event || measure->event == query->event)
        return !measure->event || measure == query->sampled;
    const struct event *event = &query->profile->events.items[measure->event];
    return !event->leaf_only && !event->is_cpu_time &&
           measure == query_event_measure(query, measure->event);
}

static void collect_measures(struct html_page *page, pieces_vector *all)
{
    const struct steps steps = steps_of(page);
    VECTOR_EACH (measure, &page->query->measures) {
        if (!is_shown(page->query, measure))
            continue;
        struct measure_pieces *pieces = vector_add(all);
        AUTO_ERROR struct error *error = measure_pieces_init(pieces, page->query, measure, steps);
        if (pieces->was_too_large)
            document_warn(&page->data, "times-left-out",
                          "the page cannot narrow --weight %s by time: there is too much of it. "
                          "Write a report of a part, with --time or --pid",
                          measure->name);
        if (error)
            measure_pieces_deinit(&all->items[--all->count]);
    }
}

static const struct column member_columns[] = {
    DATA_COLUMN(page_members, measures, COLUMN_LIST),
    DATA_COLUMN(page_members, functions, COLUMN_TABLE),
    DATA_COLUMN(page_members, files, COLUMN_LIST),
    DATA_COLUMN(page_members, modules, COLUMN_LIST),
    DATA_COLUMN(page_members, threads, COLUMN_TABLE),
    DATA_COLUMN(page_members, frame_kinds, COLUMN_TABLE),
};

static struct table *add_measures(struct html_page *page, const pieces_vector *all,
                                  const struct page_tree *tree)
{
    struct arena *arena = &page->data.arena;
    struct table *list = LIST_CREATE(arena, table_item, table, COLUMN_OBJECT);
    VECTOR_EACH (pieces, all) {
        AUTO_BUFFER struct buffer text = {0};
        measure_pieces_append(pieces, &tree->stacks, &text);
        page_add_template(page, arena_format(arena, "sums-%zu", list->row_count),
                          buffer_bytes(&text));
        TABLE_ADD(list, table_item, measure_object(page, pieces));
    }
    return list;
}

void page_add_stacks(struct html_page *page)
{
    AUTO_VECTOR pieces_vector all = {0};
    collect_measures(page, &all);
    CLEANUP(page_tree_deinit) struct page_tree tree;
    page_tree_init(&tree, page->profile);
    VECTOR_EACH (pieces, &all)
        VECTOR_EACH (sum, &pieces->sums)
            page_tree_add(&tree, sum->stack);
    AUTO_BUFFER struct buffer text = {0};
    page_tree_append(&tree, &text);
    page_add_template(page, "stack-tree", buffer_bytes(&text));

    struct arena *arena = &page->data.arena;
    struct page_members *members = DOCUMENT_MEMBERS(&page->data, page_members, member_columns);
    members->measures = add_measures(page, &all, &tree);
    members->functions = function_rows(&tree, arena);
    members->files = file_list(&tree, arena);
    members->modules = module_list(page->profile, arena);
    members->threads = thread_rows(&all, page->profile, arena);
    members->frame_kinds = flame_kind_rows(arena);
    VECTOR_EACH (pieces, &all)
        measure_pieces_deinit(pieces);
}
