#include "record/io/callers.h"

#define PATH_LIMIT 65536

static void forget_paths(struct io_callers *callers)
{
    VECTOR_EACH (path, &callers->paths)
        vector_deinit(&path->origins);
    vector_deinit(&callers->paths);
    id_map_deinit(&callers->path_numbers);
    callers->path_numbers = (struct id_map){0};
}

void io_callers_deinit(struct io_callers *callers)
{
    forget_paths(callers);
    for (size_t i = 0; i < ARRAY_COUNT(callers->tickets); i++) {
        id_map_deinit(&callers->ticket_numbers[i]);
        vector_deinit(&callers->tickets[i]);
    }
}

static void add_to_path(struct io_callers *callers, uint64_t hash, struct io_origin origin)
{
    const uint32_t number =
        id_map_intern(&callers->path_numbers, hash, (uint32_t)callers->paths.count + 1);
    if (number > callers->paths.count)
        vector_add(&callers->paths);
    struct io_path *path = &callers->paths.items[number - 1];
    if (path->round != callers->round)
        path->origins.count = 0;
    path->round = callers->round;
    VECTOR_EACH (known, &path->origins) {
        if (known->stack == origin.stack && known->thread == origin.thread) {
            known->samples++;
            return;
        }
    }
    vector_push(&path->origins, origin);
}

void io_callers_add(struct io_callers *callers, const struct io_ticket *ticket, uint32_t thread,
                    uint32_t stack)
{
    const struct io_origin origin = {thread, stack, 1};
    const size_t now = callers->round % 2;
    vector_push(&callers->tickets[now], origin);
    id_map_set(&callers->ticket_numbers[now], ticket->number,
               (uint32_t)callers->tickets[now].count);
    add_to_path(callers, ticket->path, origin);
    add_to_path(callers, ticket->coarse_path, origin);
}

const struct io_origin *io_callers_of_ticket(const struct io_callers *callers, uint32_t ticket)
{
    for (size_t i = 0; i < ARRAY_COUNT(callers->tickets); i++) {
        const uint32_t number = id_map_get(&callers->ticket_numbers[i], ticket);
        if (number)
            return &callers->tickets[i].items[number - 1];
    }
    return NULL;
}

const io_origin_vector *io_callers_of_path(const struct io_callers *callers, uint64_t path)
{
    const uint32_t number = id_map_get(&callers->path_numbers, path);
    return number ? &callers->paths.items[number - 1].origins : NULL;
}

bool io_callers_next_round(struct io_callers *callers)
{
    const size_t now = ++callers->round % 2;
    id_map_clear(&callers->ticket_numbers[now]);
    callers->tickets[now].count = 0;
    if (callers->paths.count < PATH_LIMIT)
        return false;
    forget_paths(callers);
    return true;
}

void io_callers_each(struct io_callers *callers, origin_visitor *visit, void *context)
{
    VECTOR_EACH (path, &callers->paths)
        VECTOR_EACH (origin, &path->origins)
            visit(context, origin);
    for (size_t i = 0; i < ARRAY_COUNT(callers->tickets); i++)
        VECTOR_EACH (origin, &callers->tickets[i])
            visit(context, origin);
}
