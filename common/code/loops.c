/*
 * A loop is a strongly connected set of blocks. Cutting the edges to its entries leaves the loops
 * inside it, so each round over the graph finds one more level. Unlike dominators, this needs no
 * path from the function's entry, which the cases of a jump table lack.
 */
#include "common/code/loops.h"

#define LOOP_DEPTH_LIMIT 32

struct vertex {
    uint32_t order; /* of its first visit, from 1 */
    uint32_t lowest;
    uint32_t next_edge;
    uint32_t component; /* the order of the component's first block; 0 while it is open */
    bool is_entry;
};

struct loop_search {
    struct flow_graph *graph;
    struct vertex *vertices;
    uint8_t *cut; /* by block, a bit an edge */
    uint32_t visited;
    u32_vector path, open;
};

static bool is_cut(const struct loop_search *search, uint32_t block, uint32_t edge)
{
    return search->cut[block] >> edge & 1;
}

static void enter(struct loop_search *search, uint32_t block)
{
    search->vertices[block].order = search->vertices[block].lowest = ++search->visited;
    vector_push(&search->path, block);
    vector_push(&search->open, block);
}

static void leave(struct loop_search *search, uint32_t block)
{
    const struct vertex *vertex = &search->vertices[block];
    if (--search->path.count) {
        struct vertex *parent = &search->vertices[*vector_last(&search->path)];
        parent->lowest = MIN(parent->lowest, vertex->lowest);
    }
    while (vertex->lowest == vertex->order && !vertex->component)
        search->vertices[search->open.items[--search->open.count]].component = vertex->order;
}

/* Tarjan's algorithm, without recursion. */
static void find_components(struct loop_search *search, uint32_t root)
{
    enter(search, root);
    while (search->path.count) {
        const uint32_t index = *vector_last(&search->path);
        const struct block *block = &search->graph->blocks.items[index];
        struct vertex *vertex = &search->vertices[index];
        const uint32_t edge = vertex->next_edge++;
        if (edge == block->edge_count) {
            leave(search, index);
        } else if (!is_cut(search, index, edge)) {
            const struct vertex *next = &search->vertices[block->edges[edge].to];
            if (!next->order)
                enter(search, block->edges[edge].to);
            else if (!next->component)
                vertex->lowest = MIN(vertex->lowest, next->order);
        }
    }
}

struct component {
    bool is_loop;
    uint32_t entries;
    uint32_t first_entry, first_block;
    uint32_t loop;
};

static void survey(struct loop_search *search, struct component *components)
{
    const struct block *blocks = search->graph->blocks.items;
    const uint32_t count = (uint32_t)search->graph->blocks.count;
    search->vertices[0].is_entry = true;
    for (uint32_t from = 0; from < count; from++)
        for (uint32_t edge = 0; edge < blocks[from].edge_count; edge++) {
            struct vertex *to = &search->vertices[blocks[from].edges[edge].to];
            if (to->component != search->vertices[from].component)
                to->is_entry = true;
            else if (!is_cut(search, from, edge))
                components[to->component].is_loop = true;
        }
    for (uint32_t block = count; block--;) {
        struct component *component = &components[search->vertices[block].component];
        component->first_block = block;
        if (search->vertices[block].is_entry) {
            component->first_entry = block;
            component->entries++;
        }
    }
}

static void open_loop(struct loop_search *search, struct component *component, uint32_t depth)
{
    struct flow_graph *graph = search->graph;
    const uint32_t header = component->entries ? component->first_entry : component->first_block;
    search->vertices[header].is_entry = true;
    component->loop = (uint32_t)graph->loops.count;
    vector_push(&graph->loops, (struct loop){header, graph->blocks.items[header].loop, depth});
}

static void join_loop(struct loop_search *search, uint32_t index, const struct component *component)
{
    struct block *block = &search->graph->blocks.items[index];
    block->loop = component->loop;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        struct block_edge *edge = &block->edges[i];
        const struct vertex *to = &search->vertices[edge->to];
        if (to->is_entry && to->component == search->vertices[index].component) {
            search->cut[index] |= (uint8_t)(1U << i);
            /* Among several entries none comes first, so the addresses decide. */
            edge->back = component->entries <= 1 || edge->to <= index;
        }
    }
}

static void find_level(struct loop_search *search, uint32_t depth)
{
    const uint32_t count = (uint32_t)search->graph->blocks.count;
    memset(search->vertices, 0, count * sizeof(*search->vertices));
    search->visited = 0;
    for (uint32_t block = 0; block < count; block++)
        if (!search->vertices[block].order)
            find_components(search, block);

    AUTO_FREE struct component *components = NEW_ARRAY(struct component, count + 1);
    survey(search, components);
    for (uint32_t block = 0; block < count; block++) {
        struct component *component = &components[search->vertices[block].component];
        if (component->is_loop && block == component->first_block)
            open_loop(search, component, depth);
        if (component->is_loop)
            join_loop(search, block, component);
    }
}

void loops_find(struct flow_graph *graph)
{
    AUTO_FREE struct vertex *vertices = NEW_ARRAY(struct vertex, graph->blocks.count);
    AUTO_FREE uint8_t *cut = NEW_ARRAY(uint8_t, graph->blocks.count);
    struct loop_search search = {.graph = graph, .vertices = vertices, .cut = cut};
    for (uint32_t depth = 1; graph->blocks.count && depth <= LOOP_DEPTH_LIMIT; depth++) {
        const size_t before = graph->loops.count;
        find_level(&search, depth);
        if (graph->loops.count == before)
            break;
    }
    vector_deinit(&search.path);
    vector_deinit(&search.open);
}
