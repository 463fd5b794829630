#include "common/import/perf/order.h"

static int compare_waiting(const void *left, const void *right)
{
    const struct waiting_record *a = left, *b = right;
    return COMPARE(a->clock_ns, b->clock_ns) ?: COMPARE(a->serial, b->serial);
}

/* They must be sorted. */
static void deliver_first(struct record_order *order, size_t count)
{
    struct waiting_record *items = order->waiting.items;
    for (size_t i = 0; i < count; i++) {
        order->deliver(order->context, (struct bytes){items[i].data, items[i].size});
        if (items[i].is_copy) {
            order->copied_bytes -= items[i].size;
            free((void *)items[i].data);
        }
    }
    order->waiting.count -= count;
    if (count)
        memmove(items, items + count, order->waiting.count * sizeof(*items));
}

static void deliver_until(struct record_order *order, uint64_t clock_ns)
{
    vector_sort(&order->waiting, compare_waiting);
    size_t count = 0;
    while (count < order->waiting.count && order->waiting.items[count].clock_ns <= clock_ns)
        count++;
    deliver_first(order, count);
}

static void make_room(struct record_order *order)
{
    vector_sort(&order->waiting, compare_waiting);
    const size_t half = (order->waiting.count + 1) / 2;
    order->forced_ns = MAX(order->forced_ns, order->waiting.items[half - 1].clock_ns);
    deliver_first(order, half);
}

void record_order_add(struct record_order *order, const struct stored_record *record,
                      uint64_t clock_ns)
{
    const struct bytes bytes = record->bytes;
    if (!clock_ns) {
        order->deliver(order->context, bytes);
        return;
    }
    order->late_count += clock_ns < order->forced_ns;
    order->newest_ns = MAX(order->newest_ns, clock_ns);
    struct waiting_record waiting = {clock_ns, order->serial++, bytes.data, (uint16_t)bytes.size};
    if (!record->is_lasting) {
        waiting.is_copy = true;
        waiting.data = memcpy(reallocate(NULL, bytes.size, 1), bytes.data, bytes.size);
        order->copied_bytes += bytes.size;
    }
    vector_push(&order->waiting, waiting);
    if (order->waiting.count >= ORDER_RECORD_LIMIT || order->copied_bytes >= ORDER_COPY_LIMIT_BYTES)
        make_room(order);
}

void record_order_end_round(struct record_order *order)
{
    deliver_until(order, order->safe_ns);
    order->safe_ns = order->newest_ns;
}

void record_order_finish(struct record_order *order)
{
    deliver_until(order, UINT64_MAX);
    vector_deinit(&order->waiting);
}
