#include "report/views/grouping.h"

#include "common/base/file.h"
#include "common/base/interner.h"
#include "common/base/text.h"

/* Sets apart the keys of what has no line or file from those of what has. */
#define WITHOUT_SOURCE (UINT64_C(1) << 63)

const char *source_place(struct arena *arena, const char *path, uint32_t line)
{
    if (!path)
        return NULL;
    return line ? arena_format(arena, "%s:%u", path_basename(path), line) : path_basename(path);
}

static const struct location *location_of(const struct profile *profile,
                                          const struct group_example *example)
{
    return &profile->locations.items[example->location];
}

static const char *module_name(const struct profile *profile, uint32_t module)
{
    return module ? profile->modules.items[module].name : NULL;
}

static const struct column function_columns[] = {
    COLUMN(hotspot_row, function, "Function", COLUMN_FUNCTION),
    COLUMN(hotspot_row, module, "Module", COLUMN_TEXT),
    DATA_COLUMN(hotspot_row, file, COLUMN_PATH),
    DATA_COLUMN(hotspot_row, line, COLUMN_ID),
    SCREEN_COLUMN(hotspot_row, place, "Source", COLUMN_PATH),
};

static uint64_t function_key(const struct profile *profile, const struct group_example *place)
{
    return location_of(profile, place)->function;
}

static void label_function(const struct profile *profile, const struct group_example *example,
                           struct arena *arena, struct hotspot_row *row)
{
    const struct function *function =
        &profile->functions.items[location_of(profile, example)->function];
    const char *path = profile->files.items[function->file].path;
    row->function = function->name;
    row->module = module_name(profile, function->module);
    row->file = path;
    row->line = nonzero_cell(function->line);
    row->place = source_place(arena, path, function->line);
}

static const struct column line_columns[] = {
    DATA_COLUMN(hotspot_row, file, COLUMN_PATH),
    DATA_COLUMN(hotspot_row, line, COLUMN_ID),
    SCREEN_COLUMN(hotspot_row, place, "Line", COLUMN_PATH),
    COLUMN(hotspot_row, function, "Function", COLUMN_FUNCTION),
    COLUMN(hotspot_row, module, "Module", COLUMN_TEXT),
};

static uint64_t line_key(const struct profile *profile, const struct group_example *place)
{
    const struct location *location = location_of(profile, place);
    return location->file && location->line ? key_pair(location->file, location->line)
                                            : WITHOUT_SOURCE | location->function;
}

static void label_line(const struct profile *profile, const struct group_example *example,
                       struct arena *arena, struct hotspot_row *row)
{
    const struct location *location = location_of(profile, example);
    const char *path = profile->files.items[location->file].path;
    row->file = path;
    row->line = nonzero_cell(location->line);
    row->place = source_place(arena, path, location->line);
    row->function = profile->functions.items[location->function].name;
    row->module = module_name(profile, example->module);
}

static const struct column file_columns[] = {
    COLUMN(hotspot_row, file, "File", COLUMN_PATH),
    COLUMN(hotspot_row, module, "Module", COLUMN_TEXT),
};

/* Names are interned, so the address of one tells it from all others. */
static uint64_t module_key(const struct profile *profile, const struct group_example *place)
{
    return (uintptr_t)profile->modules.items[place->module].name;
}

static uint64_t file_key(const struct profile *profile, const struct group_example *place)
{
    const uint32_t file = location_of(profile, place)->file;
    return file ? file : WITHOUT_SOURCE | module_key(profile, place);
}

static void label_file(const struct profile *profile, const struct group_example *example,
                       UNUSED struct arena *arena, struct hotspot_row *row)
{
    row->file = profile->files.items[location_of(profile, example)->file].path;
    row->module = module_name(profile, example->module);
}

static const struct column module_columns[] = {
    COLUMN(hotspot_row, module, "Module", COLUMN_TEXT),
};

static void label_module(const struct profile *profile, const struct group_example *example,
                         UNUSED struct arena *arena, struct hotspot_row *row)
{
    row->module = profile->modules.items[example->module].name;
}

/* Only where it tells rows apart. */
static const char *merged_host(const struct profile *profile, const struct group_example *example)
{
    return profile->inputs.count > 1 ? profile->inputs.items[example->input].header->host : NULL;
}

static const struct column thread_columns[] = {
    COLUMN(hotspot_row, pid, "PID", COLUMN_ID),
    COLUMN(hotspot_row, tid, "TID", COLUMN_ID),
    COLUMN(hotspot_row, thread, "Thread", COLUMN_TEXT),
    COLUMN(hotspot_row, process, "Process", COLUMN_TEXT),
    COLUMN(hotspot_row, host, "Host", COLUMN_TEXT),
};

static uint64_t thread_key(UNUSED const struct profile *profile,
                           const struct profile_sample *sample)
{
    return sample->thread;
}

static void label_thread(const struct profile *profile, const struct group_example *example,
                         UNUSED struct arena *arena, struct hotspot_row *row)
{
    const struct thread *thread = &profile->threads.items[example->thread];
    row->pid = number_cell(thread_has_ids(profile, example->thread) ? thread->pid : NOT_MEASURED);
    row->tid = number_cell(thread_has_ids(profile, example->thread) ? thread->tid : NOT_MEASURED);
    row->thread = thread->name;
    row->process = thread->process;
    row->host = merged_host(profile, example);
}

static const struct column process_columns[] = {
    COLUMN(hotspot_row, pid, "PID", COLUMN_ID),
    COLUMN(hotspot_row, process, "Process", COLUMN_TEXT),
    COLUMN(hotspot_row, host, "Host", COLUMN_TEXT),
};

static uint64_t process_key(const struct profile *profile, const struct profile_sample *sample)
{
    return profile->threads.items[sample->thread].first_of_process;
}

static void label_process(const struct profile *profile, const struct group_example *example,
                          UNUSED struct arena *arena, struct hotspot_row *row)
{
    const struct thread *thread = &profile->threads.items[example->thread];
    row->pid = number_cell(thread_has_ids(profile, example->thread) ? thread->pid : NOT_MEASURED);
    row->process = thread->process;
    row->host = merged_host(profile, example);
}

static const struct column cpu_columns[] = {
    COLUMN(hotspot_row, cpu, "CPU", COLUMN_ID),
};

static uint64_t cpu_key(UNUSED const struct profile *profile, const struct profile_sample *sample)
{
    return sample->cpu;
}

static void label_cpu(UNUSED const struct profile *profile, const struct group_example *example,
                      UNUSED struct arena *arena, struct hotspot_row *row)
{
    row->cpu = number_cell(example->cpu == CPU_UNKNOWN ? NOT_MEASURED : example->cpu);
}

static const struct column host_columns[] = {
    COLUMN(hotspot_row, host, "Host", COLUMN_TEXT),
    COLUMN(hotspot_row, arch, "Architecture", COLUMN_TEXT),
};

static uint64_t host_key(const struct profile *profile, const struct profile_sample *sample)
{
    return profile->inputs.items[sample->input].first_of_host;
}

static void label_host(const struct profile *profile, const struct group_example *example,
                       UNUSED struct arena *arena, struct hotspot_row *row)
{
    const struct header_record *header = profile->inputs.items[example->input].header;
    row->host = header->host;
    row->arch = header->arch;
}

#define COLUMNS(columns) columns, ARRAY_COUNT(columns)
static const struct grouping groupings[] = {
    {"function", COLUMNS(function_columns), function_key, NULL, label_function},
    {"line", COLUMNS(line_columns), line_key, NULL, label_line},
    {"file", COLUMNS(file_columns), file_key, NULL, label_file},
    {"module", COLUMNS(module_columns), module_key, NULL, label_module},
    {"thread", COLUMNS(thread_columns), NULL, thread_key, label_thread, true, LACKS_THREADS},
    {"process", COLUMNS(process_columns), NULL, process_key, label_process, true, LACKS_THREADS},
    {"cpu", COLUMNS(cpu_columns), NULL, cpu_key, label_cpu, false, LACKS_CPUS},
    {"host", COLUMNS(host_columns), NULL, host_key, label_host},
};

const struct grouping *grouping_named(const char *name)
{
    const struct grouping *grouping = groupings;
    while (!string_equal(grouping->name, name))
        grouping++;
    return grouping;
}
