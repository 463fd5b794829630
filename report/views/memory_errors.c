/* Overruns, uses after free and bad frees, as --heap-guard caught them. */
#include "common/guards/memory_errors.h"
#include "common/base/file.h"
#include "common/cli/units.h"
#include "common/query/filter.h"
#include "common/render/short_name.h"
#include "report/views/memory_error_rows.h"
#include "report/views/views.h"

#include <ctype.h>

#define TEXT_FRAMES 8
#define LABEL_WIDTH 14
#define BLOCK_ALIGNMENT 16

#define PLACE_COLUMNS(part)                                                                       \
    KEYED_COLUMN(memory_error_row, part.site.function, #part "_function", NULL, COLUMN_FUNCTION), \
        KEYED_COLUMN(memory_error_row, part.site.file, #part "_file", NULL, COLUMN_PATH),         \
        KEYED_COLUMN(memory_error_row, part.site.line, #part "_line", NULL, COLUMN_ID)
#define STACK_COLUMNS(part)                                                        \
    KEYED_COLUMN(memory_error_row, part.stack, #part "_stack", NULL, COLUMN_LIST), \
        KEYED_COLUMN(memory_error_row, part.frames, #part "_frames", NULL, COLUMN_TABLE)

static const struct column columns[] = {
    COLUMN(memory_error_row, kind, "Kind", COLUMN_TEXT),
    PART_COLUMN(memory_error_row, site., function, "Function", COLUMN_FUNCTION),
    PART_COLUMN(memory_error_row, site., file, "File", COLUMN_PATH),
    PART_COLUMN(memory_error_row, site., line, "Line", COLUMN_ID),
    COLUMN(memory_error_row, size_bytes, "Block", COLUMN_SIZE),
    DATA_COLUMN(memory_error_row, offset_bytes, COLUMN_REAL),
    COLUMN(memory_error_row, count, "Count", COLUMN_COUNT),
    DATA_COLUMN(memory_error_row, operation, COLUMN_TEXT),
    DATA_COLUMN(memory_error_row, caught_at, COLUMN_TEXT),
    DATA_COLUMN(memory_error_row, description, COLUMN_TEXT),
    DATA_COLUMN(memory_error_row, remark, COLUMN_TEXT),
    DATA_COLUMN(memory_error_row, time_ns, COLUMN_DURATION),
    DATA_COLUMN(memory_error_row, pid, COLUMN_ID),
    DATA_COLUMN(memory_error_row, tid, COLUMN_ID),
    DATA_COLUMN(memory_error_row, thread, COLUMN_TEXT),
    PLACE_COLUMNS(alloc),
    PLACE_COLUMNS(free),
    STACK_COLUMNS(access),
    STACK_COLUMNS(alloc),
    STACK_COLUMNS(free),
};

static const struct column frame_columns[] = {
    DATA_COLUMN(place_row, function, COLUMN_FUNCTION),
    DATA_COLUMN(place_row, file, COLUMN_PATH),
    DATA_COLUMN(place_row, line, COLUMN_ID),
};

struct guard_members {
    const char *mode;
    struct number_cell allocations, guarded, without_room, too_large, lost_errors;
};

static const struct column member_columns[] = {
    DATA_COLUMN(guard_members, mode, COLUMN_TEXT),
    DATA_COLUMN(guard_members, allocations, COLUMN_COUNT),
    DATA_COLUMN(guard_members, guarded, COLUMN_COUNT),
    DATA_COLUMN(guard_members, without_room, COLUMN_COUNT),
    DATA_COLUMN(guard_members, too_large, COLUMN_COUNT),
    DATA_COLUMN(guard_members, lost_errors, COLUMN_COUNT),
};

static struct place_row place_of(const struct profile *profile, struct site site)
{
    return (struct place_row){profile->functions.items[site.function].name,
                              profile->files.items[site.file].path, nonzero_cell(site.line)};
}

static struct error_stack_cells stack_cells(struct arena *arena, const struct profile *profile,
                                            uint32_t stack, struct site site)
{
    if (stack == STACK_EMPTY)
        return (struct error_stack_cells){0};
    struct table *names = LIST_CREATE(arena, text_item, text, COLUMN_FUNCTION);
    struct table *frames = TABLE_CREATE(arena, frame_columns);
    AUTO_VECTOR u32_vector locations = {0};
    stack_locations(profile, stack, &locations);
    VECTOR_EACH (location, &locations) {
        const struct place_row place = place_of(profile, site_at(profile, *location));
        TABLE_ADD(names, text_item, .text = place.function);
        TABLE_ADD(frames, place_row, place.function, place.file, place.line);
    }
    return (struct error_stack_cells){place_of(profile, site), names, frames};
}

/* The value of --heap-guard-side under which the write would have met a guard. */
static const char *better_side(const struct memory_error_record *first)
{
    if (first->offset_bytes < 0)
        return "start";
    return (uint64_t)first->offset_bytes / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT >= first->size_bytes
               ? "end"
               : "unaligned";
}

static const char *remark_on(struct arena *arena, const struct memory_error_record *first)
{
    if (first->moment != CAUGHT_AT_FREE && first->moment != CAUGHT_AT_EXIT)
        return NULL;
    return arena_format(arena,
                        "The write stopped short of a guard, and was found only %s. To catch it in "
                        "the act, record with --heap-guard-side=%s.",
                        first->moment == CAUGHT_AT_FREE ? "when the block was freed" : "at exit",
                        better_side(first));
}

static void add_row(struct document *document, const struct profile *profile,
                    const struct memory_error *error)
{
    struct arena *arena = &document->arena;
    const struct memory_error_record *first = &error->first;
    const struct thread *thread = &profile->threads.items[first->thread];
    TABLE_ADD(document->rows, memory_error_row, .kind = memory_error_kind_name(first->kind),
              .site = place_of(profile, memory_error_site(error)),
              .size_bytes = number_cell(first->size_bytes),
              .offset_bytes =
                  real_cell(first->size_bytes == NOT_MEASURED ? NAN : (double)first->offset_bytes),
              .count = number_cell(first->count), .operation = memory_access_name(first->access),
              .caught_at = error_moment_name(first->moment),
              .description = memory_error_describe(arena, error), .remark = remark_on(arena, first),
              .time_ns = number_cell(first->time_ns), .pid = nonzero_cell(thread->pid),
              .tid = nonzero_cell(thread->tid), .thread = thread->name,
              .access = stack_cells(arena, profile, first->access_stack, error->access),
              .alloc = stack_cells(arena, profile, first->alloc_stack, error->allocation),
              .free = stack_cells(arena, profile, first->free_stack, error->release));
}

static void describe_coverage(struct document *document, const struct query *query,
                              const struct memory_errors *found)
{
    const struct guard_coverage_record *coverage = &found->coverage;
    const bool sampled = coverage->mode == GUARD_SAMPLE;
    const uint64_t allocations = MAX(coverage->allocations, coverage->guarded);
    const size_t count = found->errors.count;
    *DOCUMENT_MEMBERS(document, guard_members, member_columns) = (struct guard_members){
        sampled ? "sample" : "all",       number_cell(allocations),
        number_cell(coverage->guarded),   number_cell(coverage->without_room),
        number_cell(coverage->too_large), number_cell(coverage->lost_errors)};
    document->title = arena_format(
        &document->arena, "%s memory error%s%s, with %s of %s%s allocations guarded",
        count ? format_count(count).text : "No", count == 1 ? "" : "s",
        filter_narrows(query) ? " after the filters" : "", format_count(coverage->guarded).text,
        sampled ? "about " : "", format_count(allocations).text);
    document_footnote(
        document,
        "Guards cannot see overruns of stack and global variables or within a block, most small "
        "reads beside a block, or %s. A build with -fsanitize=address can.",
        sampled ? "errors in the blocks that sampling passed over (--heap-guard=all takes them too)"
                : "errors in blocks that were not guarded");
}

static struct error *build(const struct view_request *request, struct document *document)
{
    DOCUMENT_ROWS(document, columns);
    CLEANUP(site_finder_deinit) struct site_finder sites;
    site_finder_init(&sites, request->profile);
    CLEANUP(memory_errors_deinit) struct memory_errors found;
    TRY(memory_errors_init(&found, request->query, &sites));
    VECTOR_EACH (error, &found.errors)
        add_row(document, request->profile, error);
    describe_coverage(document, request->query, &found);
    if (request->query->options->cpus.count)
        document_warn(document, "filter-ignored", "--cpu does not apply: an error's is not kept");
    return NULL;
}

static void print_frame(struct output *output, const char *label, const struct place_row *frame,
                        bool is_site)
{
    AUTO_BUFFER struct buffer name = {0};
    short_name_append(&name, frame->function, screen_width(output) / 2);
    screen_print(output, STYLE_DIM, "   %-*s", LABEL_WIDTH, label);
    screen_text(output, is_site ? STYLE_BOLD : STYLE_PLAIN, buffer_string(&name));
    if (frame->file)
        screen_print(output, STYLE_DIM, "  %s", path_basename(frame->file));
    if (frame->file && cell_known(frame->line))
        screen_print(output, STYLE_DIM, ":%u", (unsigned)cell_number(frame->line));
    screen_end_line(output);
}

/* Innermost first, and no further than main(). */
static void print_stack(struct output *output, const char *label,
                        const struct error_stack_cells *cells)
{
    bool past_site = false;
    const size_t depth = cells->frames ? cells->frames->row_count : 0;
    for (size_t level = 0; level < depth && (level < TEXT_FRAMES || !past_site); level++) {
        const struct place_row *frame = TABLE_AT(cells->frames, place_row, depth - 1 - level);
        const bool is_site = !past_site && memcmp(frame, &cells->site, sizeof(*frame)) == 0;
        past_site |= is_site;
        print_frame(output, level ? "" : label, frame, is_site);
        if (strcmp(frame->function, "main") == 0)
            return;
    }
}

static void print_error(const struct memory_error_row *row, size_t rank, struct output *output)
{
    const bool frees = row->operation && strcmp(row->operation, "free") == 0;
    screen_print(output, STYLE_HOT, "%zu. %s", rank, row->kind);
    screen_print(output, STYLE_DIM, "  %s time%s, first at %s in %s",
                 format_count(cell_number(row->count)).text,
                 cell_number(row->count) == 1 ? "" : "s",
                 format_duration(cell_number(row->time_ns)).text, row->thread);
    screen_end_line(output);
    screen_paragraph(output, STYLE_BOLD, 3, "%c%s.", toupper(*row->description),
                     row->description + 1);
    if (row->remark)
        screen_paragraph(output, STYLE_PLAIN, 3, "%s", row->remark);
    print_stack(output, frees ? "Bad free in" : "Accessed in", &row->access);
    print_stack(output, "Freed in", &row->free);
    print_stack(output, "Allocated in", &row->alloc);
}

static void print(const struct document *document, struct output *output)
{
    for (size_t row = 0; row < document->rows->row_count; row++) {
        if (row)
            screen_end_line(output);
        print_error(TABLE_AT(document->rows, memory_error_row, row), row + 1, output);
    }
}

const struct view memory_errors_view = {
    .name = "memory-errors",
    .summary = "overruns, uses after free and bad frees (krecord --heap-guard)",
    .text_rows = 10,
    .build = build,
    .print = print,
};
