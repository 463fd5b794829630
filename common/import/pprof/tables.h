/* A pprof profile's definitions, in memory; and its samples, read one at a time. */
#pragma once

#include "common/base/arena.h"
#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/id_map.h"
#include "common/base/vector.h"

#include <pprof_messages/messages.pb-c.h>

#define PPROF_TYPE_LIMIT 64
#define PPROF_MAPPING_LIMIT 16384
#define PPROF_TABLE_LIMIT (4 * 1024 * 1024) /* of strings, of functions and so on */

/* Messages of one kind, in the order of the file. */
struct pprof_table {
    VECTOR(const void *) items;
    struct id_map by_id; /* an index plus 1 */
};

struct pprof_tables {
    struct bytes file; /* up to the end of its last whole field */
    bool is_cut;
    struct arena arena;
    string_vector strings;
    VECTOR(Pprof__ValueType) types;
    struct pprof_table mappings, locations, functions;
    Pprof__ValueType period_type;
    uint64_t period, start_unix_ns, duration_ns;
    uint64_t default_type_text, drop_frames_text;
};

/* Fills zeroed tables, which need their deinit after an error too. */
MUST_CHECK struct error *pprof_tables_read(struct pprof_tables *tables, struct bytes file);
void pprof_tables_deinit(struct pprof_tables *tables);

/* Empty if the profile lacks it. */
const char *pprof_text(const struct pprof_tables *tables, uint64_t index);

/* NULL if the profile lacks it. */
static inline const void *pprof_table_find(const struct pprof_table *table, uint64_t id)
{
    const uint32_t number = id_map_get(&table->by_id, id);
    return number ? table->items.items[number - 1] : NULL;
}

/* The sample is good during the call, and has a value for each type. An error ends the pass. */
typedef struct error *pprof_sample_visitor(void *context, const Pprof__Sample *sample);
MUST_CHECK struct error *pprof_each_sample(const struct pprof_tables *tables,
                                           pprof_sample_visitor *visit, void *context);
