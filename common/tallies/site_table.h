/* Branch outcomes summed by thread, address and kind, until they are written. */
#pragma once

#include "common/format/counter_records.h"
#include "common/format/writer.h"
#include "common/tallies/count_table.h"

/* A zeroed one is empty. */
struct site_table {
    struct count_table of_kind[BRANCH_KIND_COUNT];
};

void site_table_deinit(struct site_table *table);
void site_table_add(struct site_table *table, struct branch_site_row row);
/* Writes the sums in records like this one, and forgets them. */
void site_table_write(struct site_table *table, struct writer *writer,
                      struct branch_sites_record record);
