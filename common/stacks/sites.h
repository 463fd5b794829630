/*
 * A cache of what is known of each address of code: its frame in the file, and its unwinding rule.
 * One look-up a frame gives both. It also owns the modules' frame tables.
 */
#pragma once

#include "common/base/interner.h"
#include "common/builder/builder.h"
#include "common/symbols/file_search.h"
#include "common/symbols/symbol_table.h"
#include "common/unwind/walk.h"

struct module_sites {
    struct id_map by_position;
    struct frame_table *table; /* NULL until a rule is needed, and after it was dropped */
    uint64_t table_used_at;    /* in look-ups */
};

/* Fill in the first three, and leave the rest zero. */
struct site_cache {
    const struct builder *builder;
    const struct arch *arch;
    bool waits_for_tables;
    VECTOR(struct module_sites) by_module;
    VECTOR(struct code_site *) blocks;
    uint32_t count;
    struct interner rules;
    size_t table_bytes;
    uint64_t table_lookups;
    struct search_places places; /* of debug files */
    struct arena provisional;    /* sites whose rules are still being read */
};

void sites_deinit(struct site_cache *sites);
/* Brings the cache back within its bounds. It ends the life of every site. */
void sites_trim(struct site_cache *sites);
/* For a new segment. The rules stay. */
void sites_forget_frames(struct site_cache *sites);

/*
 * `position` is the offset in the module's file, or the run-time address where it has none. The
 * site may be without a rule.
 */
struct code_site *sites_get(struct site_cache *sites, uint32_t module, uint64_t position);
/* The same, with a rule. */
struct code_site *sites_get_with_rule(struct site_cache *sites, uint32_t module, uint64_t position);
/* For a site in a file: the extent of its function there; or zeros. */
struct symbol sites_function(struct site_cache *sites, const struct code_site *site);
