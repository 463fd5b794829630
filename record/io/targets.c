#include "record/io/targets.h"

#include "record/io/disks.h"
#include "record/io/names.h"

void io_targets_deinit(struct io_targets *targets)
{
    interner_deinit(&targets->keys);
    id_map_deinit(&targets->disk_by_device);
    interner_deinit(&targets->disk_names);
    *targets = (struct io_targets){0};
}

static const char *disk_of(struct io_targets *targets, uint64_t device)
{
    uint32_t number = id_map_get(&targets->disk_by_device, device);
    if (!number) {
        AUTO_FREE char *name = disk_name_of_device(device);
        number = interner_add(&targets->disk_names, name ?: "", name ? strlen(name) : 0);
        id_map_set(&targets->disk_by_device, device, number);
    }
    return interner_key(&targets->disk_names, number);
}

/* 0 if it is new, and there are as many as the limit. */
static uint32_t add_below(struct io_targets *targets, struct writer *writer,
                          struct io_target_record target, size_t limit)
{
    AUTO_BUFFER struct buffer key = {0};
    schema_encode(&io_target_schema, &target, &key);
    target.id = interner_find(&targets->keys, key.data, key.size);
    if (target.id || targets->keys.keys.count >= limit)
        return target.id;
    target.id = interner_add(&targets->keys, key.data, key.size);
    target.disk = target.device ? disk_of(targets, target.device) : NULL;
    writer_add(writer, &io_target_schema, &target);
    return target.id;
}

uint32_t io_targets_add(struct io_targets *targets, struct writer *writer,
                        struct io_target_record target)
{
    const uint32_t id =
        add_below(targets, writer, target,
                  target.kind == IO_TARGET_DISK ? SIZE_MAX : IO_DISTINCT_TARGET_LIMIT);
    if (id)
        return id;
    targets->has_folded = true;
    CLEANUP(arena_deinit) struct arena arena = {0};
    return add_below(targets, writer, io_fold_target(target, &arena), IO_TARGET_LIMIT)
               ?: add_below(targets, writer,
                            (struct io_target_record){.kind = target.kind, .name = "[others]"},
                            SIZE_MAX);
}
