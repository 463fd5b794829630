#include "common/import/folded/folded.h"

#include "common/base/text.h"
#include "common/import/folded/lines.h"
#include "common/symbols/demangle.h"

#include <inttypes.h>

#define RECOGNISED_BYTES (4 * KIB)
#define SHOWN_COUNT_BYTES 30
#define FLAT_LINES_TO_DOUBT 10

/* What a first reading finds, so that a bad line is refused before any work is done. */
struct folded_survey {
    uint64_t line_count;
    uint32_t decimals;
    bool is_cut;
    bool has_one_count; /* some line does not end in two numbers */
    bool has_caller;    /* some line has more than one frame */
};

struct folded_import {
    struct conversion *conversion;
    uint32_t modules[2]; /* of user and of kernel frames; 0 until needed */
    struct arena line_arena;
    struct captured_stack stack;
};

/* Marks that follow a name, like "_[k]". The inlined and the compiled are both the JIT's code. */
static const struct {
    uint8_t letter;
    enum language language;
} marks[] = {{'k', LANGUAGE_KERNEL},
             {'j', LANGUAGE_JIT},
             {'i', LANGUAGE_JIT},
             {'0', LANGUAGE_JIT},
             {'1', LANGUAGE_JIT}};

static bool recognise(struct bytes file)
{
    for (size_t i = 0; i < MIN(file.size, RECOGNISED_BYTES); i++)
        if (!file.data[i] || (file.data[i] < ' ' && !strchr("\t\n\r\x1b", file.data[i])))
            return false;
    struct folded_reader reader = folded_reader_over(file);
    if (!folded_reader_next(&reader))
        return false;
    if (reader.line.fault != FOLDED_NO_COUNT)
        return true;
    /* So that a title, or what a tracer printed first, gets the error that names its line. */
    for (uint32_t tried = 0; tried < 10 && folded_reader_next(&reader); tried++)
        if (!reader.line.fault && reader.line.stack.size &&
            memchr(reader.line.stack.data, ';', reader.line.stack.size))
            return true;
    return false;
}

static size_t frame_count(struct bytes stack)
{
    size_t count = 1;
    for (size_t i = 0; i < stack.size; i++)
        count += stack.data[i] == ';';
    return count;
}

static struct error *check_line(const struct folded_line *line)
{
    if (line->fault == FOLDED_NO_COUNT)
        return error_failed("line %" PRIu64 " does not end in a count, as folded stacks like "
                            "'main;work 12' do. Remove it, or start it with '# '",
                            line->number);
    if (line->fault == FOLDED_BAD_COUNT)
        return error_failed("line %" PRIu64
                            " has the count '%.*s'. Write it like 1234 or 12.5: not "
                            "negative, under 2^62, and without commas or an exponent",
                            line->number, (int)MIN(line->count_text.size, SHOWN_COUNT_BYTES),
                            (const char *)line->count_text.data);
    if (line->stack.size && memchr(line->stack.data, 0, line->stack.size))
        return error_failed(
            "line %" PRIu64 " has a NUL byte, so the file is damaged. Copy it again", line->number);
    if (line->stack.size >= STACK_LIMIT_FRAMES - 1 &&
        frame_count(line->stack) >= STACK_LIMIT_FRAMES)
        return error_failed("line %" PRIu64 " has %zu frames; the limit is %d", line->number,
                            frame_count(line->stack), STACK_LIMIT_FRAMES - 1);
    return NULL;
}

static struct error *survey_lines(struct conversion *conversion, struct folded_survey *survey)
{
    struct input_file *file = conversion->file;
    for (struct folded_reader reader = folded_reader_over(file->bytes);
         folded_reader_next(&reader);) {
        const struct folded_line *line = &reader.line;
        if (!line->is_ended && (line->fault == FOLDED_NO_COUNT || conversion->is_cut)) {
            survey->is_cut = true;
            break;
        }
        TRY(check_line(line));
        survey->line_count++;
        survey->decimals = MAX(survey->decimals, line->decimals);
        struct folded_line before = {0};
        folded_line_parse(&before, line->stack);
        survey->has_one_count |= before.fault != FOLDED_SOUND;
        survey->has_caller = survey->has_caller || frame_count(line->stack) > 1;
        input_file_release(file, file->bytes.size - reader.cursor.left);
    }
    return NULL;
}

static enum language take_mark(struct bytes *name)
{
    const size_t mark_bytes = strlen("_[k]");
    if (name->size <= mark_bytes)
        return LANGUAGE_OF_MODULE;
    const uint8_t *mark = name->data + name->size - mark_bytes;
    for (size_t i = 0; mark[3] == ']' && i < ARRAY_COUNT(marks); i++) {
        if (mark[0] == '_' && mark[1] == '[' && mark[2] == marks[i].letter) {
            name->size -= mark_bytes;
            return marks[i].language;
        }
    }
    return LANGUAGE_OF_MODULE;
}

static struct captured_frame frame_of(struct folded_import *import, struct bytes name)
{
    const enum language language = take_mark(&name);
    const bool in_kernel = language == LANGUAGE_KERNEL;
    if (!import->modules[in_kernel])
        import->modules[in_kernel] = builder_add_module(
            import->conversion->builder,
            named_module_of_ours(MODULE_SYMBOLIC, in_kernel ? "[kernel]" : "[unknown]"),
            (struct bytes){0});
    struct arena *arena = &import->line_arena;
    struct symbol_level *level = ARENA_NEW(arena, struct symbol_level, 1);
    level->function = name.size
                          ? arena_copy(arena, name.data, MIN(name.size, FUNCTION_NAME_LIMIT_BYTES))
                          : "[unknown]";
    struct frame_symbol *symbol = ARENA_NEW(arena, struct frame_symbol, 1);
    *symbol = (struct frame_symbol){language, {level, 1}};
    return (struct captured_frame){.place.module = import->modules[in_kernel], .symbol = symbol};
}

/* An empty name between two semicolons is a frame all the same, but not one at either end. */
static void capture(struct folded_import *import, struct bytes text)
{
    arena_reset(&import->line_arena);
    import->stack.frames.count = 0;
    while (text.size) {
        const uint8_t *separator = memrchr(text.data, ';', text.size);
        const size_t start = separator ? (size_t)(separator - text.data) + 1 : 0;
        const struct bytes name = folded_trim((struct bytes){text.data + start, text.size - start});
        if (name.size || import->stack.frames.count)
            vector_push(&import->stack.frames, frame_of(import, name));
        text.size = start ? start - 1 : 0;
    }
    if (!import->stack.frames.count)
        vector_push(&import->stack.frames, frame_of(import, (struct bytes){0}));
    conversion_choose_root(&import->stack);
}

static uint64_t power_of_ten(uint32_t exponent)
{
    uint64_t power = 1;
    while (exponent--)
        power *= 10;
    return power;
}

static struct error *add_lines(struct folded_import *import, const struct folded_survey *survey,
                               struct sample sample)
{
    struct builder *builder = import->conversion->builder;
    struct input_file *file = import->conversion->file;
    struct folded_reader reader = folded_reader_over(file->bytes);
    uint64_t sum = 0;
    for (uint64_t left = survey->line_count; left && folded_reader_next(&reader); left--) {
        const uint64_t scale = power_of_ten(survey->decimals - reader.line.decimals);
        if (reader.line.digits >= (SAMPLE_COUNT_LIMIT - sum) / scale)
            return error_failed("by line %" PRIu64 " the counts add up to over 2^62, the limit",
                                reader.line.number);
        sample.period = reader.line.digits * scale;
        if (!sample.period)
            continue;
        sum += sample.period;
        capture(import, reader.line.stack);
        sample.more_samples = survey->decimals ? 0 : sample.period - 1;
        sample.stack = builder_stack(builder, &import->stack, 0);
        writer_add_sample(builder_writer(builder), &sample);
        input_file_release(file, file->bytes.size - reader.cursor.left);
    }
    return NULL;
}

/* Returns what all the samples share. */
static struct sample begin(struct conversion *conversion, const struct folded_survey *survey)
{
    conversion_add_header(
        conversion, &folded_format,
        (struct header_record){.target_kind = TARGET_ATTACHED,
                               .target = "folded stacks",
                               .call_graph = CALL_GRAPH_FP,
                               .lacks = LACKS_TIMES | LACKS_THREADS | LACKS_CPUS});
    if (survey->decimals)
        conversion_note(conversion, "import-scaled",
                        "the counts have fractions, so all are shown multiplied by %" PRIu64,
                        power_of_ten(survey->decimals));
    if (survey->line_count > 1 && !survey->has_one_count)
        conversion_note(
            conversion, "import-ambiguous",
            "every line ends in two numbers, as those of difffolded.pl do. The first "
            "was taken as part of a name; to compare two files, give both to kreport diff");
    if (survey->line_count >= FLAT_LINES_TO_DOUBT && !survey->has_caller)
        conversion_note(conversion, "import-ambiguous",
                        "the file was read as folded stacks because its lines end in numbers, but "
                        "none has a ';' between frames. Check that it is a profile");
    /* With fractions, the counts cannot be of samples. */
    const struct event_record event = {.name = survey->decimals ? "value" : "samples",
                                       .unit = UNIT_NAME_COUNT,
                                       .flags = survey->decimals ? EVENT_IS_UNCOUNTED : 0};
    const struct thread_record thread = {.name = ALL_THREADS_NAME, .process = "[unknown]"};
    return (struct sample){.event = builder_add_event(conversion->builder, event),
                           .thread = builder_add_thread(conversion->builder, thread)};
}

static void import_deinit(struct folded_import *import)
{
    arena_deinit(&import->line_arena);
    captured_stack_deinit(&import->stack);
}

static struct error *convert(struct conversion *conversion)
{
    struct folded_survey survey = {0};
    TRY(survey_lines(conversion, &survey));
    input_file_release(conversion->file, SIZE_MAX);
    CLEANUP(import_deinit) struct folded_import import = {.conversion = conversion};
    TRY(add_lines(&import, &survey, begin(conversion, &survey)));
    const struct status_record status = conversion_blank_status();
    return conversion_finish(conversion, &status, !survey.is_cut);
}

const struct import_format folded_format = {"folded", EMBED_LINES, recognise, convert};
