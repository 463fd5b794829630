#include "record/locks/probes/files.h"

#include "common/base/file.h"
#include "common/base/id_map.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"
#include "common/symbols/elf_file.h"
#include "record/live/proc_text.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#define LOADER_PATIENCE_NS (5 * NS_PER_S)

static bool read_loader(const char *program, char loader[PATH_MAX])
{
    CLEANUP(elf_file_destroyp) struct elf_file *file = NULL;
    AUTO_ERROR struct error *error = elf_file_open_path(program, &file);
    const struct elf_section *section = error ? NULL : elf_file_section(file, ".interp");
    return section && section->size < PATH_MAX &&
           elf_file_read_offset(file, section->file_offset, loader, section->size) &&
           string_starts_with(path_basename(loader), "ld-linux");
}

void files_of_command(const char *command, file_visitor *visit, void *context)
{
    AUTO_FREE char *found = strchr(command, '/') ? string_copy(command) : program_find(command);
    AUTO_FREE char *program = found ? realpath(found, NULL) : NULL;
    char loader[PATH_MAX] = "";
    if (!program)
        return;
    visit(context, program, program);
    if (!read_loader(program, loader))
        return;
    /* Its lines are like "\tlibm.so.6 => /lib/libm.so.6 (0x7f00)". It runs none of their code. */
    CLEANUP(subprocess_deinit)
    struct subprocess listing = {.arguments = (const char *[]){loader, "--list", program, NULL},
                                 .timeout_ns = LOADER_PATIENCE_NS};
    AUTO_ERROR struct error *error = subprocess_run(&listing);
    for (char *rest = error ? NULL : buffer_string(&listing.output); rest;) {
        char *line = strsep(&rest, "\n");
        char *arrow = strstr(line, " => "), *end = strstr(line, " (0x");
        if (!end)
            continue;
        *end = '\0';
        const char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");
        if (strchr(path, '/'))
            visit(context, path, path);
    }
}

struct process_visit {
    file_visitor *visit;
    void *context;
    struct id_map seen_pids;
};

static void visit_process(void *context, uint32_t pid, uint32_t tid)
{
    struct process_visit *process = context;
    if (pid == (uint32_t)getpid() || id_map_get(&process->seen_pids, pid))
        return;
    AUTO_FREE char *maps = file_read_text("/proc/%u/maps", tid);
    if (maps && *maps)
        id_map_set(&process->seen_pids, pid, 1);
    for (char *rest = maps; rest;) {
        struct mapping_event mapping = {0};
        if (!proc_parse_mapping(strsep(&rest, "\n"), &mapping) || mapping.path[0] != '/')
            continue;
        AUTO_FREE char *path = string_format("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid,
                                             mapping.start, mapping.start + mapping.size);
        process->visit(process->context, path, mapping.path);
    }
}

void files_of_processes(struct tracker *tracker, file_visitor *visit, void *context)
{
    struct process_visit process = {visit, context};
    tracker_each_thread(tracker, visit_process, &process);
    id_map_deinit(&process.seen_pids);
}
