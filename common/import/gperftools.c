#include "common/import/gperftools.h"

#include "common/base/file.h"
#include "common/base/id_map.h"
#include "common/base/text.h"
#include "common/import/gperftools_files.h"
#include "common/naming/namer.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define CPU_EVENT 1
#define ONLY_THREAD 1
/* gperftools drops the outer frames of a stack deeper than this. */
#define DEPTH_LIMIT 254

struct imported_module {
    bool written;
    struct elf_file *file; /* or NULL */
    struct error *problem; /* or NULL */
};

struct import {
    struct gperftools_profile profile;
    struct naming_options naming;
    struct writer *writer;
    struct namer *namer;
    size_t program;                  /* index of its mapping; or the number of mappings */
    struct imported_module *modules; /* for each mapping, and last for addresses in none */
    struct id_map frames;            /* by run-time address */
    struct id_map stacks;            /* by parent and frame */
};

bool gperftools_recognise(struct bytes file)
{
    return gperftools_word_size(file) != 0;
}

static const char *module_path(const struct import *import, size_t index)
{
    const bool named =
        index < import->profile.mappings.count && *import->profile.mappings.items[index].path;
    return named ? import->profile.mappings.items[index].path : "[unknown]";
}

static size_t find_program(const struct gperftools_profile *profile)
{
    VECTOR_EACH (mapping, &profile->mappings)
        if (mapping->path[0] == '/' && !strstr(path_basename(mapping->path), ".so"))
            return mapping - profile->mappings.items;
    return profile->mappings.count;
}

static void open_module(struct import *import, size_t index)
{
    struct imported_module *module = &import->modules[index];
    if (!module->file && !module->problem && module_path(import, index)[0] == '/')
        module->problem =
            gperftools_find_file(&import->profile.mappings.items[index], index == import->program,
                                 &import->naming.symbol_paths, &module->file);
}

static void write_module(struct import *import, size_t index)
{
    struct imported_module *module = &import->modules[index];
    const char *path = module_path(import, index);
    open_module(import, index);
    const struct module_record record = {
        .id = index + 1,
        .kind = path[0] == '/'                 ? MODULE_ELF
                : string_equal(path, "[vdso]") ? MODULE_VDSO
                                               : MODULE_UNKNOWN,
        .path = path,
        .build_id = module->file ? module->file->build_id : (struct bytes){0},
    };
    writer_add(import->writer, &module_schema, &record);
    const struct named_module named = {
        .id = record.id,
        .kind = record.kind,
        .path = module->file ? module->file->name : path,
        .file = module->file,
        .problem = module->problem ? module->problem->message : NULL,
        .root_fd = -1,
    };
    namer_add_module(import->namer, &named);
    module->written = true;
}

static uint32_t frame_at(struct import *import, uint64_t run_time_address)
{
    uint32_t frame = id_map_get(&import->frames, run_time_address);
    if (frame)
        return frame;
    const size_t index = gperftools_mapping_at(&import->profile, run_time_address);
    if (!import->modules[index].written)
        write_module(import, index);

    uint64_t address = run_time_address;
    if (index < import->profile.mappings.count) {
        const struct gperftools_mapping *mapping = &import->profile.mappings.items[index];
        address += mapping->file_offset - mapping->start;
        if (import->modules[index].file)
            elf_file_address_of(import->modules[index].file, address, &address);
    }
    frame = writer_add_frame(import->writer, index + 1, address);
    namer_add_frame(import->namer, frame, index + 1, address);
    id_map_set(&import->frames, run_time_address, frame);
    return frame;
}

static void write_entry(struct import *import, const struct gperftools_entry *entry)
{
    uint32_t frame = 0, stack = entry->depth >= DEPTH_LIMIT ? STACK_TRUNCATED : STACK_EMPTY;
    for (size_t level = entry->depth; level-- > 0;) {
        const uint64_t address = import->profile.addresses.items[entry->first_address + level];
        frame = frame_at(import, level ? address - 1 : address);
        const uint64_t key = key_pair(stack, frame);
        const uint32_t known = id_map_get(&import->stacks, key);
        stack = known ? known : writer_add_stack(import->writer, stack, frame);
        id_map_set(&import->stacks, key, stack);
    }
    const struct sample sample = {
        .period = import->profile.period_ns,
        .event = CPU_EVENT,
        .thread = ONLY_THREAD,
        .stack = stack,
    };
    for (uint64_t left = entry->count; left; left--) {
        writer_add_sample(import->writer, &sample);
        if (frame)
            namer_count_leaf(import->namer, frame);
    }
}

static void write_beginning(struct import *import)
{
    open_module(import, import->program);
    const struct elf_file *file = import->modules[import->program].file;
    const char *path = module_path(import, import->program);
    const struct header_record header = {
        .recorder = "gperftools",
        .arch = file ? file->arch : "",
        .target_kind = TARGET_ATTACHED,
        .target = path,
        .scope = SCOPE_USER,
        .embed = import->naming.embed,
    };
    const struct event_record event = {
        .id = CPU_EVENT,
        .name = "cpu-clock",
        .role = EVENT_CLOCK,
        .period = import->profile.period_ns,
    };
    const struct thread_record thread = {
        .id = ONLY_THREAD,
        .name = "[all threads]",
        .process = path_basename(path),
    };
    const struct note_record note = {
        "imported",
        "a gperftools profile holds no times, threads or CPUs, and no build ids: names are right "
        "only if the program and its libraries are the builds that were profiled",
    };
    writer_add(import->writer, &header_schema, &header);
    writer_add(import->writer, &event_schema, &event);
    writer_add(import->writer, &thread_schema, &thread);
    writer_add(import->writer, &note_schema, &note);
}

static void write_ending(struct import *import)
{
    const struct status_record status = {
        .cpu_time_ns = import->profile.sample_count * import->profile.period_ns,
        .user_time_ns = NOT_MEASURED,
        .recorder_cpu_ns = NOT_MEASURED,
    };
    const struct end_record end = {END_TARGET_EXITED, NOT_MEASURED};
    writer_add(import->writer, &status_schema, &status);
    if (import->profile.complete)
        writer_add(import->writer, &end_schema, &end);
}

static void import_deinit(struct import *import)
{
    if (import->namer)
        namer_destroy(import->namer);
    writer_destroyp(&import->writer);
    for (size_t index = 0; import->modules && index <= import->profile.mappings.count; index++) {
        elf_file_destroyp(&import->modules[index].file);
        error_destroyp(&import->modules[index].problem);
    }
    free(import->modules);
    id_map_deinit(&import->frames);
    id_map_deinit(&import->stacks);
    gperftools_profile_deinit(&import->profile);
}

static struct error *convert(struct bytes file, const string_vector *symbol_paths, int fd)
{
    CLEANUP(import_deinit)
    struct import import = {.naming = {.embed = EMBED_ALL, .symbol_paths = *symbol_paths}};
    TRY(gperftools_profile_parse(&import.profile, file));

    import.program = find_program(&import.profile);
    import.modules = NEW_ARRAY(struct imported_module, import.profile.mappings.count + 1);
    import.writer = writer_create(fd, "the converted profile");
    write_beginning(&import);
    import.namer = namer_create(import.writer, &import.naming);
    VECTOR_EACH (entry, &import.profile.entries)
        write_entry(&import, entry);
    namer_finish(import.namer);
    write_ending(&import);
    return writer_flush(import.writer);
}

struct error *gperftools_import(struct bytes file, const string_vector *symbol_paths, int *fd)
{
    *fd = memfd_create("gperftools", MFD_CLOEXEC);
    if (*fd < 0)
        return error_system(errno, "cannot convert the gperftools profile");
    struct error *error = convert(file, symbol_paths, *fd);
    if (error)
        close_variable(fd);
    else
        lseek(*fd, 0, SEEK_SET);
    return error;
}
