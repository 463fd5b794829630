#include "record/locks/ledger_names.h"

#include "common/base/file.h"
#include "common/symbols/elf_file.h"

#include <inttypes.h>

struct global_names {
    struct tracker *tracker;
};

struct global_names *global_names_create(struct tracker *tracker)
{
    struct global_names *names = NEW(struct global_names);
    names->tracker = tracker;
    return names;
}

void global_names_destroy(struct global_names *names)
{
    free(names);
}

char *global_name(struct global_names *names, struct code_place place)
{
    const struct elf_file *file = tracker_module_file(names->tracker, place.module);
    return file ? string_format("%s+0x%" PRIx64, path_basename(file->name), place.address) : NULL;
}
