#include "common/builder/stack_tree.h"

void stack_tree_deinit(struct stack_tree *tree)
{
    id_map_deinit(&tree->young);
    id_map_deinit(&tree->old);
    vector_deinit(&tree->path);
}

static void start_generation(struct stack_tree *tree)
{
    struct id_map emptied = tree->old;
    id_map_clear(&emptied);
    tree->old = tree->young;
    tree->young = emptied;
}

uint32_t stack_tree_child(struct stack_tree *tree, uint32_t parent, uint32_t frame)
{
    const uint64_t key = key_pair(parent, frame);
    uint32_t id = id_map_get(&tree->young, key);
    if (id)
        return id;
    id = id_map_get(&tree->old, key);
    if (!id) {
        id = writer_add_stack(tree->writer, parent, frame);
        if (tree->history)
            segment_history_set_stack(tree->history, (struct stack_entry){id, parent, frame});
    }
    if (tree->young.count >= tree->generation_limit)
        start_generation(tree);
    id_map_set(&tree->young, key, id);
    return id;
}

uint32_t stack_tree_add(struct stack_tree *tree, uint32_t root, const uint32_t *frames,
                        size_t count)
{
    vector_resize(&tree->path, count);
    uint32_t stack = root;
    for (size_t depth = 0; depth < count; depth++) {
        struct stack_entry *node = &tree->path.items[depth];
        const uint32_t frame = frames[count - 1 - depth];
        if (node->parent != stack || node->frame != frame)
            *node = (struct stack_entry){stack_tree_child(tree, stack, frame), stack, frame};
        stack = node->id;
    }
    return stack;
}
