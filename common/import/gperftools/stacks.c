#include "common/import/gperftools/stacks.h"

#include "common/base/file.h"
#include "common/import/gperftools/lone_program.h"

void gperftools_stacks_init(struct gperftools_stacks *stacks, struct conversion *conversion,
                            const struct import_format *format, struct gperftools_profile *profile)
{
    if (!profile->mappings.count)
        gperftools_map_lone_program(profile, &conversion->naming.symbol_paths);
    *stacks = (struct gperftools_stacks){
        conversion, profile, .modules = NEW_ARRAY(uint32_t, profile->mappings.count + 1)};
    size_t index = 0;
    while (index < profile->mappings.count &&
           !foreign_mapping_is_program(&profile->mappings.items[index]))
        index++;
    const bool has_program = index < profile->mappings.count;
    const struct named_module program =
        has_program ? foreign_module_find(conversion, &profile->mappings.items[index], true,
                                          &profile->arena)
                    : named_module_of_ours(MODULE_UNKNOWN, "[unknown]");
    conversion_add_header(
        conversion, format,
        (struct header_record){.arch = program.file ? program.file->arch : "",
                               .target_kind = TARGET_ATTACHED,
                               .target = program.path,
                               .scope = SCOPE_USER,
                               .lacks = LACKS_TIMES | LACKS_THREADS | LACKS_CPUS});
    if (has_program)
        stacks->modules[index] =
            builder_add_module(conversion->builder, program, (struct bytes){0});
    stacks->thread = builder_add_thread(
        conversion->builder,
        (struct thread_record){.name = ALL_THREADS_NAME, .process = path_basename(program.path)});
    conversion_note(conversion, "imported",
                    "a %s profile holds no times, threads or CPUs, and no build ids: names are "
                    "right only if the program and its libraries are the builds that were profiled",
                    format->name);
}

void gperftools_stacks_deinit(struct gperftools_stacks *stacks)
{
    free(stacks->modules);
    captured_stack_deinit(&stacks->stack);
}

static struct code_place place_of(struct gperftools_stacks *stacks, uint64_t address)
{
    struct builder *builder = stacks->conversion->builder;
    struct gperftools_profile *profile = stacks->profile;
    const size_t index = gperftools_mapping_at(profile, address);
    if (index == profile->mappings.count)
        return (struct code_place){builder_unknown_module(builder), address};
    const struct foreign_mapping *mapping = &profile->mappings.items[index];
    uint32_t *module = &stacks->modules[index];
    if (!*module)
        *module = builder_add_module(
            builder, foreign_module_find(stacks->conversion, mapping, false, &profile->arena),
            (struct bytes){0});
    return (struct code_place){
        *module, foreign_mapping_address(mapping, builder_module(builder, *module)->file, address)};
}

uint32_t gperftools_stack(struct gperftools_stacks *stacks, const struct gperftools_entry *entry,
                          bool leaf_is_return, bool is_cut)
{
    struct captured_stack *stack = &stacks->stack;
    stack->frames.count = 0;
    stack->root = is_cut ? STACK_TRUNCATED : STACK_EMPTY;
    for (size_t level = 0; level < entry->depth; level++) {
        const uint64_t address = stacks->profile->addresses.items[entry->first_address + level];
        vector_push(&stack->frames,
                    (struct captured_frame){
                        .place = place_of(stacks, address - (level || leaf_is_return))});
    }
    return builder_stack(stacks->conversion->builder, stack, entry->count);
}
