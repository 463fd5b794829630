/* What --heap-guard caught. */
#include "common/guards/memory_errors.h"
#include "common/profile/passes.h"
#include "report/advice/phrases.h"

#define FINDING_LIMIT 5

static const char *const suggestions[MEMORY_ERROR_KIND_COUNT] = {
    [MEMORY_OVERFLOW] = "Compare the size that is allocated with the last index or the length that "
                        "is used. A string needs a byte for its terminator.",
    [MEMORY_UNDERFLOW] =
        "Look for an index that can be negative, or a pointer that steps back past "
        "the start, as with an empty array.",
    [MEMORY_USE_AFTER_FREE] =
        "Free the block after its last use, or clear every pointer to it when "
        "it is freed. Pointers from before a realloc() count too.",
    [MEMORY_DOUBLE_FREE] = "Give the block one owner, and clear the pointer when it is freed.",
    [MEMORY_INVALID_FREE] = "Free only the very pointer that the allocator returned.",
};

static const char *say_history(struct advice *advice, const struct memory_error *error)
{
    const struct memory_error_record *first = &error->first;
    if (!first->alloc_stack)
        return "No allocator gave that address out.";
    return say(advice, "The block was allocated in %s%s%s.", say_site(advice, error->allocation),
               first->free_stack ? " and freed in " : "",
               first->free_stack ? say_site(advice, error->release) : "");
}

static void check_memory_errors(struct advice *advice, const struct rule *rule)
{
    CLEANUP(memory_errors_deinit) struct memory_errors found;
    error_destroy(memory_errors_init(&found, advice->evidence.query, &advice->evidence.sites));
    for (size_t i = 0; i < MIN(found.errors.count, FINDING_LIMIT); i++) {
        const struct memory_error *error = &found.errors.items[i];
        const struct memory_error_record *first = &error->first;
        const struct finding finding = {
            .rule = rule,
            .finding =
                say(advice,
                    first->access_stack ? "%s makes %s." : "%s allocates memory that suffers %s.",
                    say_site(advice, memory_error_site(error)),
                    memory_error_describe(advice->arena, error)),
            .evidence =
                say(advice, "Guards caught this %s in %s block%s. %s",
                    memory_error_kind_name(first->kind), say_count(advice, (double)first->count),
                    first->count == 1 ? "" : "s", say_history(advice, error)),
            .suggestion = suggestions[first->kind],
            .more = point_to_view(advice, "memory-errors", NULL, NULL),
            .site = memory_error_site(error),
            .share_pct = (double)(FINDING_LIMIT - i), /* only to keep their order */
        };
        advice_add(advice, &finding);
    }
}

static bool has_guards(struct evidence *evidence)
{
    return profile_has_records(evidence->profile, RECORD_GUARD_COVERAGE);
}

static const struct need need_guards = {"krecord --heap-guard", "--heap-guard", has_guards};

const struct rule guard_rules[] = {
    {"memory-error", check_memory_errors, 0, SEVERITY_CRITICAL, NEEDS(&need_guards)},
    {0},
};
