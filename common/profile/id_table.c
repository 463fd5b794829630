#include "common/profile/id_table.h"

#include "common/base/cursor.h"

/* The array may have so many places, and so many more for each value. */
#define FREE_PLACES 65536
#define PLACES_PER_VALUE 4

void id_table_deinit(struct id_table *table)
{
    vector_deinit(&table->dense);
    id_map_deinit(&table->sparse);
    *table = (struct id_table){0};
}

void id_table_set_anywhere(struct id_table *table, uint32_t id, uint32_t value)
{
    table->count++;
    table->next_id = MAX(table->next_id, (uint64_t)id + 1);
    if (id == table->dense.count) {
        vector_push(&table->dense, value + 1);
    } else if (id < FREE_PLACES + PLACES_PER_VALUE * table->count) {
        if (id > table->dense.count)
            vector_resize(&table->dense, (size_t)id + 1);
        table->dense.items[id] = value + 1;
    } else {
        id_map_set(&table->sparse, id, value + 1);
    }
}

void id_table_pack(const struct id_table *table, struct buffer *packed)
{
    VECTOR_EACH (stored, &table->dense)
        buffer_append_varint(packed, *stored);
}

void id_table_unpack(struct id_table *table, struct bytes packed)
{
    for (struct cursor cursor = cursor_over(packed); cursor.left;)
        vector_push(&table->dense, cursor_varint32(&cursor));
}
