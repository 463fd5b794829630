#include "record/locks/kernel/paths.h"

void paths_deinit(struct paths *paths)
{
    vector_deinit(&paths->facts);
    id_map_deinit(&paths->by_hash);
    *paths = (struct paths){0};
}

struct path_facts *paths_add(struct paths *paths, struct kernel_path path)
{
    const uint32_t number = id_map_intern(&paths->by_hash, key_pair(path.coarse, path.fine),
                                          (uint32_t)paths->facts.count + 1);
    if (number > paths->facts.count)
        vector_push(&paths->facts, (struct path_facts){0});
    id_map_set(&paths->by_hash, key_pair(path.coarse, 0), number);
    return &paths->facts.items[number - 1];
}

struct path_facts *paths_find(const struct paths *paths, struct kernel_path path)
{
    uint32_t number = id_map_get(&paths->by_hash, key_pair(path.coarse, path.fine));
    if (!number)
        number = id_map_get(&paths->by_hash, key_pair(path.coarse, 0));
    return number ? &paths->facts.items[number - 1] : NULL;
}
