#include "common/import/gperftools/gperftools.h"

#include "common/base/file.h"
#include "common/import/gperftools/lone_program.h"

/* gperftools drops the outer frames of a stack deeper than this. */
#define DEPTH_LIMIT 254

struct gperftools_import {
    struct conversion *conversion;
    struct gperftools_profile profile;
    size_t program;    /* index of its mapping; or the number of mappings */
    uint32_t *modules; /* for each mapping; 0 until it is used */
    struct captured_stack stack;
    struct sample sample;
};

static bool recognise(struct bytes file)
{
    return gperftools_word_size(file) != 0;
}

static struct code_place place_of(struct gperftools_import *import, uint64_t address)
{
    struct builder *builder = import->conversion->builder;
    const size_t index = gperftools_mapping_at(&import->profile, address);
    if (index == import->profile.mappings.count)
        return (struct code_place){builder_unknown_module(builder), address};
    const struct foreign_mapping *mapping = &import->profile.mappings.items[index];
    uint32_t *module = &import->modules[index];
    if (!*module)
        *module = builder_add_module(
            builder,
            foreign_module_find(import->conversion, mapping, false, &import->profile.arena),
            (struct bytes){0});
    return (struct code_place){
        *module, foreign_mapping_address(mapping, builder_module(builder, *module)->file, address)};
}

static void add_entry(struct gperftools_import *import, const struct gperftools_entry *entry)
{
    struct captured_stack *stack = &import->stack;
    stack->frames.count = 0;
    stack->root = entry->depth >= DEPTH_LIMIT ? STACK_TRUNCATED : STACK_EMPTY;
    for (size_t level = 0; level < entry->depth; level++) {
        const uint64_t address = import->profile.addresses.items[entry->first_address + level];
        vector_push(&stack->frames,
                    (struct captured_frame){.place = place_of(import, address - (level > 0))});
    }
    struct builder *builder = import->conversion->builder;
    import->sample.stack = builder_stack(builder, stack, entry->count);
    for (uint64_t left = entry->count; left; left--)
        writer_add_sample(builder_writer(builder), &import->sample);
}

static void begin(struct gperftools_import *import)
{
    struct conversion *conversion = import->conversion;
    struct gperftools_profile *profile = &import->profile;
    if (!profile->mappings.count)
        gperftools_map_lone_program(profile, &conversion->naming.symbol_paths);
    while (import->program < profile->mappings.count &&
           !foreign_mapping_is_program(&profile->mappings.items[import->program]))
        import->program++;
    const bool has_program = import->program < profile->mappings.count;
    const struct named_module program =
        has_program ? foreign_module_find(conversion, &profile->mappings.items[import->program],
                                          true, &profile->arena)
                    : named_module_of_ours(MODULE_UNKNOWN, "[unknown]");
    conversion_add_header(
        conversion, &gperftools_format,
        (struct header_record){.arch = program.file ? program.file->arch : "",
                               .target_kind = TARGET_ATTACHED,
                               .target = program.path,
                               .scope = SCOPE_USER,
                               .lacks = LACKS_TIMES | LACKS_THREADS | LACKS_CPUS});
    if (has_program)
        import->modules[import->program] =
            builder_add_module(conversion->builder, program, (struct bytes){0});
    import->sample.period = profile->period_ns;
    import->sample.event =
        builder_add_event(conversion->builder, (struct event_record){.name = "cpu-clock",
                                                                     .role = EVENT_CLOCK,
                                                                     .period = profile->period_ns});
    import->sample.thread = builder_add_thread(
        conversion->builder,
        (struct thread_record){.name = ALL_THREADS_NAME, .process = path_basename(program.path)});
    conversion_note(
        conversion, "imported",
        "a gperftools profile holds no times, threads or CPUs, and no build ids: names are right "
        "only if the program and its libraries are the builds that were profiled");
}

static void import_deinit(struct gperftools_import *import)
{
    free(import->modules);
    captured_stack_deinit(&import->stack);
    gperftools_profile_deinit(&import->profile);
}

static struct error *convert(struct conversion *conversion)
{
    CLEANUP(import_deinit) struct gperftools_import import = {.conversion = conversion};
    TRY(gperftools_profile_parse(&import.profile, conversion->file->bytes));
    import.modules = NEW_ARRAY(uint32_t, import.profile.mappings.count + 1);
    begin(&import);
    VECTOR_EACH (entry, &import.profile.entries)
        add_entry(&import, entry);
    struct status_record status = conversion_blank_status();
    status.cpu_time_ns = import.profile.sample_count * import.profile.period_ns;
    return conversion_finish(conversion, &status, import.profile.complete);
}

const struct import_format gperftools_format = {"gperftools", EMBED_ALL, recognise, convert};
