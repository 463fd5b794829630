#include "common/tallies/site_table.h"

#define SITES_A_RECORD 32768

void site_table_deinit(struct site_table *table)
{
    for (size_t kind = 0; kind < BRANCH_KIND_COUNT; kind++)
        count_table_deinit(&table->of_kind[kind]);
}

void site_table_add(struct site_table *table, struct branch_site_row row)
{
    const uint64_t sums[] = {row.executed, row.mispredicted, row.sightings};
    table->of_kind[row.kind].width = ARRAY_COUNT(sums);
    count_table_add(&table->of_kind[row.kind], key_pair(row.thread, row.stack), sums);
}

void site_table_write(struct site_table *table, struct writer *writer,
                      struct branch_sites_record record)
{
    AUTO_VECTOR VECTOR(struct branch_site_row) rows = {0};
    for (enum branch_kind kind = 0; kind < BRANCH_KIND_COUNT; kind++) {
        struct count_table *of_kind = &table->of_kind[kind];
        for (size_t i = 0; i < of_kind->keys.count; i++) {
            const uint64_t key = of_kind->keys.items[i], *sums = count_table_at(of_kind, i);
            vector_push(&rows, (struct branch_site_row){(uint32_t)key, (uint32_t)(key >> 32), kind,
                                                        sums[0], sums[1], sums[2]});
        }
        count_table_clear(of_kind);
    }
    for (size_t first = 0; first < rows.count; first += SITES_A_RECORD) {
        record.sites.items = rows.items + first;
        record.sites.count = MIN(rows.count - first, SITES_A_RECORD);
        writer_add(writer, &branch_sites_schema, &record);
        record.instructions = NOT_MEASURED;
    }
}
