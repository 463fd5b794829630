#include "common/stacks/sites.h"

#include "common/unwind/frame_table.h"

#define SITES_PER_BLOCK 4096
/* About 22 MB with their maps. A compiler at work shows a third as many. */
#define SITE_LIMIT (512 * 1024)
#define TABLE_BUDGET_BYTES (32 * MIB)

static void forget_sites(struct site_cache *sites)
{
    VECTOR_EACH (module, &sites->by_module)
        id_map_deinit(&module->by_position);
    VECTOR_EACH (block, &sites->blocks)
        free(*block);
    sites->blocks.count = sites->count = 0;
    interner_deinit(&sites->rules);
    sites->rules = (struct interner){0};
}

void sites_deinit(struct site_cache *sites)
{
    forget_sites(sites);
    VECTOR_EACH (module, &sites->by_module)
        frame_table_destroy(module->table);
    vector_deinit(&sites->by_module);
    vector_deinit(&sites->blocks);
    search_places_deinit(&sites->places);
    arena_deinit(&sites->provisional);
}

/* Tables in recent use stay even over the budget, since reading them again would take longer. */
static bool drop_idle_table(struct site_cache *sites)
{
    const uint64_t recent_lookups = 20000;
    struct module_sites *oldest = NULL;
    VECTOR_EACH (module, &sites->by_module)
        if (module->table && (!oldest || module->table_used_at < oldest->table_used_at))
            oldest = module;
    if (!oldest || oldest->table_used_at + recent_lookups > sites->table_lookups)
        return false;
    sites->table_bytes -= frame_table_bytes(oldest->table);
    frame_table_destroy(TAKE(oldest->table));
    return true;
}

void sites_trim(struct site_cache *sites)
{
    if (sites->provisional.used_bytes)
        arena_reset(&sites->provisional);
    if (sites->count >= SITE_LIMIT)
        forget_sites(sites);
}

void sites_forget_frames(struct site_cache *sites)
{
    for (uint32_t i = 0; i < sites->count; i++)
        sites->blocks.items[i / SITES_PER_BLOCK][i % SITES_PER_BLOCK].frame = 0;
}

static struct module_sites *of_module(struct site_cache *sites, uint32_t module)
{
    if (module >= sites->by_module.count)
        vector_resize(&sites->by_module, (size_t)module + 1);
    return &sites->by_module.items[module];
}

struct code_site *sites_get(struct site_cache *sites, uint32_t module, uint64_t position)
{
    const uint32_t index =
        id_map_intern(&of_module(sites, module)->by_position, position, sites->count + 1) - 1;
    if (index == sites->blocks.count * SITES_PER_BLOCK)
        vector_push(&sites->blocks, NEW_ARRAY(struct code_site, SITES_PER_BLOCK));
    struct code_site *site = &sites->blocks.items[index / SITES_PER_BLOCK][index % SITES_PER_BLOCK];
    if (index < sites->count)
        return site;

    sites->count++;
    *site = (struct code_site){.module = module, .address = position};
    const struct elf_file *file = builder_module(sites->builder, module)->file;
    if (file && !elf_file_address_of(file, position, &site->address))
        site->address = position;
    return site;
}

static struct elf_file *find_debug_file(void *context, uint32_t id)
{
    struct site_cache *sites = context;
    const struct named_module *module = builder_module(sites->builder, id);
    const struct file_request request = {.wanted = WANT_DEBUG,
                                         .path = module->found_path ?: module->path,
                                         .build_id = module->file->build_id,
                                         .binary = module->file,
                                         .access = {module->root_fd, module->owner_uid}};
    CLEANUP(search_log_deinit) struct search_log log = {0};
    sites->places.paths = &builder_naming(sites->builder)->symbol_paths;
    return module->kind == MODULE_ELF ? file_search(&sites->places, &request, &log) : NULL;
}

/* Of a module that has a file. Its size is the caller's to add back to `table_bytes`. */
static struct frame_table *take_table(struct site_cache *sites, uint32_t module)
{
    struct module_sites *own = of_module(sites, module);
    own->table_used_at = ++sites->table_lookups;
    if (own->table) {
        sites->table_bytes -= frame_table_bytes(own->table);
        return own->table;
    }
    while (sites->table_bytes > TABLE_BUDGET_BYTES && drop_idle_table(sites))
        continue;
    own->table = frame_table_create(
        builder_module(sites->builder, module)->file, sites->arch,
        (struct debug_finder){find_debug_file, sites, module, sites->waits_for_tables});
    if (sites->waits_for_tables)
        frame_table_wait(own->table);
    return own->table;
}

static const struct unwind_rule *look_up_rule(struct site_cache *sites,
                                              const struct code_site *site)
{
    const struct named_module *module = builder_module(sites->builder, site->module);
    if (!module->file)
        return rule_of_kind(module->kind == MODULE_UNKNOWN ? RULE_UNMAPPED : RULE_GENERATED);
    struct frame_table *table = take_table(sites, site->module);
    const struct unwind_rule *rule = frame_table_rule(table, site->address, &sites->rules);
    sites->table_bytes += frame_table_bytes(table);
    return rule;
}

struct symbol sites_function(struct site_cache *sites, const struct code_site *site)
{
    struct frame_table *table = take_table(sites, site->module);
    const struct symbol function = frame_table_function(table, site->address);
    sites->table_bytes += frame_table_bytes(table);
    return function;
}

struct code_site *sites_get_with_rule(struct site_cache *sites, uint32_t module, uint64_t position)
{
    struct code_site *site = sites_get(sites, module, position);
    if (site->rule || (site->rule = look_up_rule(sites, site)))
        return site;
    struct code_site *stand_in = ARENA_NEW(&sites->provisional, struct code_site, 1);
    *stand_in = (struct code_site){rule_of_kind(RULE_UNDESCRIBED), site->address, module,
                                   .frame = site->frame};
    return stand_in;
}
