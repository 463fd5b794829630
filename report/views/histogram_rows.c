#include "report/views/histogram_rows.h"

const struct table *histogram_table(struct arena *arena, const struct histogram *histogram)
{
    static const struct column columns[] = {
        DATA_COLUMN(histogram_row, from_ns, COLUMN_DURATION),
        DATA_COLUMN(histogram_row, to_ns, COLUMN_DURATION),
        DATA_COLUMN(histogram_row, count, COLUMN_COUNT),
        DATA_COLUMN(histogram_row, wait_ns, COLUMN_DURATION),
    };
    struct table *table = TABLE_CREATE(arena, columns);
    const struct histogram_bucket *next = histogram->buckets.items;
    size_t left = histogram->buckets.count;
    for (uint32_t first = left ? next->bucket / 4 * 4 : 0; left; first += 4) {
        double count = 0, total_ns = 0;
        for (; left && next->bucket < first + 4; left--, next++) {
            count += next->count;
            total_ns += next->total_ns;
        }
        TABLE_ADD(table, histogram_row, .from_ns = number_cell(wait_bucket_start_ns(first)),
                  .to_ns = number_cell(wait_bucket_start_ns(first + 4)),
                  .count = number_cell((uint64_t)MIN(count + 0.5, 0x1p63)),
                  .wait_ns = number_cell((uint64_t)MIN(total_ns, 0x1p63)));
    }
    return table;
}
