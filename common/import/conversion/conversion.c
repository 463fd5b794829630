#include "common/import/conversion/conversion.h"

#include "common/base/text.h"

void conversion_add_header(struct conversion *conversion, const struct import_format *format,
                           struct header_record header)
{
    header.converted_from = format->name;
    header.embed = conversion->naming.embed;
    if (!header.recorder)
        header.recorder = format->name;
    writer_add(builder_writer(conversion->builder), &header_schema, &header);
}

void conversion_note(struct conversion *conversion, const char *code, const char *format, ...)
{
    AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
    writer_add(builder_writer(conversion->builder), &note_schema,
               &(struct note_record){code, text});
}

void conversion_choose_root(struct captured_stack *stack)
{
    const struct frame_symbol *root =
        stack->frames.count > 1 ? vector_last(&stack->frames)->symbol : NULL;
    const bool is_truncated = root && string_equal(root->levels.items->function, "[truncated]");
    stack->frames.count -= is_truncated;
    stack->root = is_truncated ? STACK_TRUNCATED : STACK_EMPTY;
}

struct status_record conversion_blank_status(void)
{
    return (struct status_record){
        .cpu_time_ns = NOT_MEASURED, .user_time_ns = NOT_MEASURED, .recorder_cpu_ns = NOT_MEASURED};
}

struct error *conversion_finish(struct conversion *conversion, const struct status_record *status,
                                bool is_whole)
{
    const struct end_record end = {END_TARGET_EXITED, NOT_MEASURED};
    writer_add(builder_writer(conversion->builder), &status_schema, status);
    return builder_end_segment(conversion->builder, is_whole && !conversion->is_cut ? &end : NULL);
}
