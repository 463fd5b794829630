#include "common/guards/memory_errors.h"

#include "common/base/interner.h"
#include "common/cli/units.h"
#include "common/query/filter.h"

#include <inttypes.h>

struct error_pass {
    struct memory_errors *found;
    const struct query *query;
    struct site_finder *sites;
    struct id_map by_key; /* the index plus 1 */
};

static void add_count(uint64_t *sum, uint64_t more)
{
    *sum += MIN(more, INT64_MAX - *sum);
}

static void on_coverage(void *context, UNUSED const struct input *input, const void *record)
{
    const struct guard_coverage_record *more = record;
    struct guard_coverage_record *sum = &((struct error_pass *)context)->found->coverage;
    sum->mode = more->mode == GUARD_ALL && sum->mode != GUARD_SAMPLE ? GUARD_ALL : GUARD_SAMPLE;
    add_count(&sum->allocations, more->allocations);
    add_count(&sum->guarded, more->guarded);
    add_count(&sum->without_room, more->without_room);
    add_count(&sum->too_large, more->too_large);
    add_count(&sum->lost_errors, more->lost_errors);
}

static struct site own_site(struct site_finder *sites, uint32_t stack)
{
    return stack ? site_at(sites->profile, site_of_stack(sites, stack)) : (struct site){0};
}

/* Without lines, two places in one function are told apart by their addresses. */
static uint64_t key_of(struct site_finder *sites, const struct memory_error *error)
{
    const struct memory_error_record *first = &error->first;
    const struct {
        struct site sites[3];
        uint32_t kind, access, place;
    } key = {
        {error->access, error->allocation, error->release},
        first->kind,
        first->access,
        error->access.line || !first->access_stack ? 0 : site_of_stack(sites, first->access_stack)};
    return hash_bytes(&key, sizeof(key));
}

static void on_error(void *context, const struct input *input, const void *record)
{
    struct error_pass *pass = context;
    struct memory_error error = {*(const struct memory_error_record *)record};
    struct memory_error_record *first = &error.first;
    first->thread = input_thread(input, first->thread);
    first->access_stack = input_stack(input, first->access_stack);
    first->alloc_stack = input_stack(input, first->alloc_stack);
    first->free_stack = input_stack(input, first->free_stack);
    if (first->kind >= MEMORY_ERROR_KIND_COUNT || !filter_thread(pass->query, first->thread) ||
        filter_share(pass->query, input, first->time_ns, first->time_ns) == 0 ||
        filter_stack(pass->query, first->access_stack ?: first->alloc_stack) != SELECTION_SHOWN)
        return;
    const uint64_t count = first->count;
    first->count = 0;
    first->time_ns = axis_time_ns(input, first->time_ns);
    error.access = own_site(pass->sites, first->access_stack);
    error.allocation = own_site(pass->sites, first->alloc_stack);
    error.release = own_site(pass->sites, first->free_stack);

    const size_t known_count = pass->found->errors.count;
    const uint32_t number =
        id_map_intern(&pass->by_key, key_of(pass->sites, &error), (uint32_t)known_count + 1);
    if (number > known_count)
        vector_push(&pass->found->errors, error);
    add_count(&pass->found->errors.items[number - 1].first.count, count);
}

static int compare_errors(const void *left, const void *right)
{
    const struct memory_error_record *a = left, *b = right;
    return COMPARE(a->access == MEMORY_READ, b->access == MEMORY_READ) ?:
           COMPARE(b->count, a->count) ?: COMPARE(a->time_ns, b->time_ns);
}

struct error *memory_errors_init(struct memory_errors *found, const struct query *query,
                                 struct site_finder *sites)
{
    static const struct record_handler handlers[] = {{&guard_coverage_schema, on_coverage},
                                                     {&memory_error_schema, on_error}};
    *found = (struct memory_errors){0};
    if (!profile_has_records(query->profile, RECORD_GUARD_COVERAGE))
        return error_no_data("%s has no guarded memory. Record with: krecord --heap-guard=all -- "
                             "COMMAND",
                             profile_name(query->profile));
    struct error_pass pass = {found, query, sites};
    profile_each_record(query->profile, handlers, ARRAY_COUNT(handlers), &pass);
    id_map_deinit(&pass.by_key);
    vector_sort(&found->errors, compare_errors);
    if (found->coverage.guarded || found->errors.count)
        return NULL;
    return error_no_data("no allocation was guarded: the program made none while it was recorded, "
                         "is static, or has an allocator of its own. Build it with "
                         "-fsanitize=address instead");
}

void memory_errors_deinit(struct memory_errors *found)
{
    vector_deinit(&found->errors);
}

struct site memory_error_site(const struct memory_error *error)
{
    return error->first.access_stack ? error->access : error->allocation;
}

const char *memory_error_kind_name(enum memory_error_kind kind)
{
    static const char *const names[MEMORY_ERROR_KIND_COUNT] = {
        "overflow", "underflow", "use-after-free", "double-free", "invalid-free"};
    return names[kind];
}

const char *memory_access_name(enum memory_access access)
{
    static const char *const names[MEMORY_ACCESS_COUNT] = {NULL, "read", "write", "free"};
    return access < MEMORY_ACCESS_COUNT ? names[access] : NULL;
}

const char *error_moment_name(enum error_moment moment)
{
    static const char *const names[ERROR_MOMENT_COUNT] = {"access", "system-call", "free", "exit"};
    return moment < ERROR_MOMENT_COUNT ? names[moment] : NULL;
}

const char *memory_error_describe(struct arena *arena, const struct memory_error *error)
{
    const struct memory_error_record *first = &error->first;
    if (first->size_bytes == NOT_MEASURED)
        return "a free of an address on the stack or in the program's own image";
    const char *block = arena_format(
        arena, "%s block of %s byte%s", first->kind == MEMORY_USE_AFTER_FREE ? "a freed" : "a",
        format_count(first->size_bytes).text, first->size_bytes == 1 ? "" : "s");
    if (first->kind == MEMORY_DOUBLE_FREE)
        return arena_format(arena, "a second free of %s", block);
    const char *access = memory_access_name(first->access);
    return arena_format(arena, "%s %s%s at offset %" PRId64 " of %s", access ? "a" : "an",
                        access ? access : "access",
                        first->moment == CAUGHT_AT_SYSTEM_CALL ? " by a system call" : "",
                        first->offset_bytes, block);
}

static void note_mode(void *took_all, UNUSED const struct input *input, const void *record)
{
    const struct guard_coverage_record *coverage = record;
    *(bool *)took_all |= coverage->mode == GUARD_ALL && coverage->guarded;
}

bool guards_took_all(const struct profile *profile)
{
    bool took_all = false;
    if (profile_has_records(profile, RECORD_GUARD_COVERAGE))
        profile_each_record(profile, &(struct record_handler){&guard_coverage_schema, note_mode}, 1,
                            &took_all);
    return took_all;
}
