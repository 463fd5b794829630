#include "record/counters/simulation.h"

#include "common/base/file.h"
#include "common/base/interner.h"
#include "common/base/subprocess.h"
#include "common/base/text.h"
#include "common/tallies/site_table.h"
#include "record/counters/callgrind.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define COUNTS_PREFIX "counts."
#define FILE_LIMIT_BYTES GIB
/* The mispredicts stand for this many samples, when it is decided whose code to embed. */
#define EMBEDDING_WEIGHT 10000

static const char *const valgrind_arguments[] = {
    "valgrind",
    "--command-line-only=yes",
    "--quiet",
    "--vgdb=no",
    "--trace-children=yes",
    "--tool=callgrind",
    "--branch-sim=yes",
    "--dump-instr=yes",
    "--dump-line=no",
    "--compress-pos=no",
    "--compress-strings=no",
    /* A child starts with a copy of its parent's counts, and an exec drops them: hand them in. */
    "--dump-before=fork",
    "--dump-before=_Fork",
    "--dump-before=vfork",
    "--dump-before=execve",
    "--dump-before=posix_spawn",
    "--dump-before=posix_spawn@*",
    "--dump-before=posix_spawnp",
    "--dump-before=posix_spawnp@*",
};

struct simulated_site {
    uint64_t object; /* its number in `objects` */
    uint64_t address;
};

struct simulation {
    struct session *session;
    struct arena arena;
    const char *directory;
    struct interner objects;
    struct interner sites;    /* of struct simulated_site */
    struct count_table costs; /* by a site's number */
    uint64_t instructions;
    uint64_t mispredicted;
    size_t unfinished_files;
};

struct error *simulation_require_valgrind(void)
{
    AUTO_FREE char *path = program_find("valgrind");
    return path ? NULL
                : error_failed("--branches=simulate needs valgrind, which is not in PATH. Install "
                               "the package valgrind");
}

struct error *simulation_create(struct session *session, struct simulation **result)
{
    if (session_target(session)->kind != TARGET_LAUNCHED)
        return error_usage("--branches=simulate cannot attach to what is already running. Give "
                           "it a command to launch");
    TRY(simulation_require_valgrind());
    const char *parent = secure_getenv("TMPDIR");
    if (!parent || *parent != '/' || strchr(parent, '%')) /* valgrind expands % in file names */
        parent = "/tmp";
    AUTO_FREE char *directory = string_format("%s/krecord-XXXXXX", parent);
    if (!mkdtemp(directory))
        return error_remedy(error_system(errno, "cannot make a directory in %s", parent),
                            "Set TMPDIR to a place for valgrind's files");
    struct simulation *simulation = *result = NEW(struct simulation);
    simulation->session = session;
    simulation->directory = arena_string(&simulation->arena, directory);
    simulation->costs.width = CALLGRIND_COST_COUNT;
    return NULL;
}

typedef void file_visitor(struct simulation *simulation, const char *path);

static void each_file(struct simulation *simulation, const char *prefix, file_visitor *visit)
{
    DIR *directory = opendir(simulation->directory);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        AUTO_FREE char *path = string_format("%s/%s", simulation->directory, entry->d_name);
        if (entry->d_name[0] != '.' && string_starts_with(entry->d_name, prefix))
            visit(simulation, path);
    }
    closedir(directory);
}

static void remove_file(UNUSED struct simulation *simulation, const char *path)
{
    unlink(path);
}

void simulation_destroy(struct simulation *simulation)
{
    if (!simulation)
        return;
    each_file(simulation, "", remove_file);
    rmdir(simulation->directory);
    interner_deinit(&simulation->objects);
    interner_deinit(&simulation->sites);
    count_table_deinit(&simulation->costs);
    arena_deinit(&simulation->arena);
    free(simulation);
}

void simulation_wrap(struct simulation *simulation, struct launch_plan *plan)
{
    struct arena *arena = &simulation->arena;
    string_vector wrapped = {0};
    for (size_t i = 0; i < ARRAY_COUNT(valgrind_arguments); i++)
        vector_push(&wrapped, valgrind_arguments[i]);
    vector_push(&wrapped, arena_format(arena, "--callgrind-out-file=%s/" COUNTS_PREFIX "%%p",
                                       simulation->directory));
    vector_push(&wrapped, "--");
    VECTOR_EACH (argument, &plan->arguments)
        vector_push(&wrapped, *argument);
    vector_deinit(&plan->arguments);
    plan->arguments = wrapped;
}

void simulation_start(struct simulation *simulation)
{
    session_note(simulation->session, "simulated",
                 "branches are simulated by valgrind, which slows the command about 50-fold. "
                 "Nothing is measured on the CPU, and there are no CPU samples");
    writer_add(session_writer(simulation->session), &branch_source_schema,
               &(struct branch_source_record){BRANCH_SOURCE_SIMULATED});
}

static void add_line(void *context, const struct callgrind_line *line)
{
    static const char own_library[] = "/vgpreload_";
    struct simulation *simulation = context;
    const uint64_t *costs = line->costs;
    if (!line->object.size ||
        memmem(line->object.data, line->object.size, own_library, strlen(own_library)))
        return;
    simulation->instructions += costs[CALLGRIND_INSTRUCTIONS];
    if (!costs[CALLGRIND_CONDITIONAL] && !costs[CALLGRIND_INDIRECT])
        return;
    simulation->mispredicted +=
        costs[CALLGRIND_CONDITIONAL_MISSED] + costs[CALLGRIND_INDIRECT_MISSED];
    const struct simulated_site site = {
        interner_add(&simulation->objects, line->object.data, line->object.size), line->address};
    count_table_add(&simulation->costs, interner_add(&simulation->sites, &site, sizeof(site)),
                    costs);
}

/* Each is taken as soon as it is whole, because after an exec callgrind uses its name again. */
static void collect_file(struct simulation *simulation, const char *path)
{
    AUTO_CLOSE int fd = file_open_regular(path);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_ERROR struct error *error = fd < 0 ? error_system(errno, "cannot open %s", path)
                                            : fd_read_all(fd, path, FILE_LIMIT_BYTES, &text);
    if (!error && !callgrind_is_complete(buffer_bytes(&text))) {
        simulation->unfinished_files++;
        return;
    }
    unlink(path);
    if (!error)
        error = callgrind_parse(buffer_bytes(&text), add_line, simulation);
    if (error)
        session_note(
            simulation->session, "simulation-unreadable",
            "some simulated counts are missing, as valgrind's output was not understood: %s",
            error->message);
}

void simulation_collect(struct simulation *simulation)
{
    simulation->unfinished_files = 0;
    each_file(simulation, COUNTS_PREFIX, collect_file);
}

static uint32_t site_stack(struct simulation *simulation, uint32_t number, uint64_t mispredicted)
{
    const struct simulated_site *site = interner_key(&simulation->sites, number);
    const char *path = interner_key(&simulation->objects, (uint32_t)site->object);
    const double share = (double)mispredicted / (double)MAX(simulation->mispredicted, 1);
    return *path == '/' ? session_stack_in_file(simulation->session, path, site->address,
                                                (uint32_t)(MIN(share, 1) * EMBEDDING_WEIGHT))
                        : STACK_EMPTY;
}

static void add_site(struct site_table *table, uint32_t stack, enum branch_kind kind,
                     uint64_t executed, uint64_t mispredicted)
{
    if (executed)
        site_table_add(table,
                       (struct branch_site_row){stack, 0, kind, executed, mispredicted, executed});
}

void simulation_finish(struct simulation *simulation, uint64_t time_ns)
{
    simulation_collect(simulation);
    if (simulation->unfinished_files || !simulation->instructions)
        session_note(simulation->session, NOTE_SIMULATION_INCOMPLETE,
                     "the simulated counts are incomplete: valgrind hands them in when a process "
                     "ends, and one was killed, failed to start or was still running. Let the "
                     "command finish");
    struct site_table table = {0};
    for (uint32_t i = 0; i < simulation->costs.keys.count; i++) {
        const uint64_t *costs = count_table_at(&simulation->costs, i);
        const uint64_t conditional = costs[CALLGRIND_CONDITIONAL_MISSED];
        const uint64_t indirect = costs[CALLGRIND_INDIRECT_MISSED];
        const uint32_t stack = site_stack(simulation, i + 1, conditional + indirect);
        add_site(&table, stack, BRANCH_CONDITIONAL, costs[CALLGRIND_CONDITIONAL], conditional);
        add_site(&table, stack, BRANCH_INDIRECT, costs[CALLGRIND_INDIRECT], indirect);
    }
    site_table_write(
        &table, session_writer(simulation->session),
        (struct branch_sites_record){.to_ns = time_ns, .instructions = simulation->instructions});
    site_table_deinit(&table);
}
