#include "common/locks/paths.h"

#define LEAST_WORK_SAMPLES 8

void call_paths_init(struct call_paths *paths, struct site_finder *sites)
{
    *paths = (struct call_paths){sites};
    vector_add(&paths->paths);
}

void call_paths_deinit(struct call_paths *paths)
{
    vector_deinit(&paths->paths);
    id_map_deinit(&paths->by_step);
    id_map_deinit(&paths->by_stack);
}

static uint32_t add_step(struct call_paths *paths, uint32_t parent, uint32_t location)
{
    const uint32_t function = paths->sites->profile->locations.items[location].function;
    const uint32_t path =
        id_map_intern(&paths->by_step, key_pair(parent, function), (uint32_t)paths->paths.count);
    const struct call_path above = paths->paths.items[parent];
    if (path == paths->paths.count)
        vector_push(&paths->paths,
                    (struct call_path){parent, function, above.depth + 1,
                                       above.own_depth + site_is_own(paths->sites, location)});
    return path;
}

uint32_t call_paths_add(struct call_paths *paths, uint32_t stack)
{
    uint32_t path = id_map_get(&paths->by_stack, stack);
    if (path || stack == STACK_EMPTY)
        return path;
    AUTO_VECTOR u32_vector locations = {0};
    stack_locations(paths->sites->profile, stack, &locations);
    VECTOR_EACH (location, &locations)
        path = add_step(paths, path, *location);
    if (path)
        id_map_set(&paths->by_stack, stack, path);
    return path;
}

/* Marks a stack that goes beyond the last path that it follows. */
#define STRAYED (UINT32_C(1) << 31)

static uint32_t follow(const struct call_paths *paths, uint32_t path, const struct frame *frame)
{
    const struct location *locations = frame_innermost(paths->sites->profile, frame);
    for (uint32_t level = frame->location_count; level-- > 0 && !(path & STRAYED);)
        path = id_map_get(&paths->by_step, key_pair(path, locations[level].function))
                   ?: path | STRAYED;
    return path;
}

void call_paths_weigh(struct call_paths *paths, const cost_list *samples)
{
    const struct profile *profile = paths->sites->profile;
    AUTO_FREE uint32_t *of_stack = NEW_ARRAY(uint32_t, profile->stacks.count);
    for (uint32_t i = STACK_EMPTY + 1; i < profile->stacks.count; i++)
        of_stack[i] =
            follow(paths, of_stack[profile->stacks.items[i].parent], stack_frame(profile, i));
    struct call_path *all = paths->paths.items;
    VECTOR_EACH (sample, samples)
        if (profile->modules.items[stack_frame(profile, sample->stack)->module].kind !=
            MODULE_KERNEL)
            cost_add(&all[of_stack[sample->stack] & ~STRAYED].work, sample->cost);
    for (size_t i = paths->paths.count; i-- > 1;)
        cost_add(&all[all[i].parent].work, all[i].work);
}

uint32_t path_fork(const struct call_paths *paths, uint32_t one, uint32_t other)
{
    while (one != other) {
        uint32_t *later = one > other ? &one : &other;
        *later = paths->paths.items[*later].parent;
    }
    return one;
}

uint32_t path_branch(const struct call_paths *paths, uint32_t fork, uint32_t path)
{
    if (path == fork)
        return 0;
    while (paths->paths.items[path].parent != fork)
        path = paths->paths.items[path].parent;
    return path;
}

bool branch_does_the_work(const struct call_paths *paths, uint32_t branch)
{
    const struct call_path *path = &paths->paths.items[branch];
    const struct call_path *fork = &paths->paths.items[path->parent];
    return fork->own_depth && path->work.samples >= LEAST_WORK_SAMPLES &&
           path->work.weight > fork->work.weight / 2;
}
