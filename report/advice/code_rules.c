/* Machine code that the compiler could have made better. */
#include "report/advice/hot_loops.h"
#include "report/advice/phrases.h"

/* Beyond these, a loop is more about decisions or integers than about arithmetic on arrays. */
#define MOST_LOOP_BLOCKS 3
#define MOST_INSTRUCTIONS_PER_OPERATION 10

static bool is_unoptimized(const struct profile *profile, uint32_t function)
{
    return profile->functions.items[function].flags & FUNCTION_UNOPTIMIZED;
}

static void check_optimization(struct advice *advice, const struct rule *rule)
{
    const struct evidence *evidence = &advice->evidence;
    const struct profile *profile = evidence->profile;
    struct cost cost = {0};
    uint32_t hottest = 0;
    VECTOR_EACH (match, &evidence->hot) {
        if (!is_unoptimized(profile, match->function))
            continue;
        cost_add(&cost, match->self);
        hottest = hottest ?: match->function;
    }
    const double pct = evidence_pct(evidence, cost);
    if (pct < rule->least_pct)
        return;
    const struct site site = site_of_function(profile, hottest);
    const struct finding finding = {
        .rule = rule,
        .finding = say(
            advice, "%.0f%% of the CPU time is in code compiled without optimisation, such as %s.",
            pct, say_site(advice, site)),
        .evidence =
            say(advice,
                "The debug information of %s shows that it was built without -O. Such functions "
                "took %s.",
                profile->modules.items[profile->functions.items[hottest].module].name,
                say_cost(advice, cost)),
        .suggestion =
            "Build with -O2 -g (in CMake, -DCMAKE_BUILD_TYPE=RelWithDebInfo) and record again "
            "before changing anything else: the hot spots will move.",
        .more = point_to_code(advice, hottest),
        .site = site,
        .at_stake_ns = (double)cost.weight,
        .share_pct = pct,
    };
    advice_add(advice, &finding);
}

static const char *say_vector_flags(struct advice *advice)
{
    const struct system_load *load = evidence_load(&advice->evidence);
    if (load && system_has_feature(load, "avx2"))
        return "-O3 -mavx2";
    return load && system_has_feature(load, "sve") ? "-O3 -march=armv8.2-a+sve" : "-O3";
}

/* Vectors need their numbers side by side, and do not make memory answer sooner. */
static bool waits_for_memory(const struct profile *profile, const struct hot_loop *loop)
{
    return loop->stall.jumps || (hot_loop_stalls(loop) && loop->stall.pattern >= PATTERN_UNKNOWN &&
                                 !is_unoptimized(profile, loop->function));
}

/* One that only feeds a number back into itself walks no memory, and cannot be vectorised. */
static bool could_be_vectorised(const struct profile *profile, const struct hot_loop *loop)
{
    const struct loop_shape *shape = &loop->shape;
    return shape->scalar_arithmetic && !shape->vector_arithmetic && shape->walks_memory &&
           !shape->calls && !waits_for_memory(profile, loop) && loop->blocks <= MOST_LOOP_BLOCKS &&
           (loop->instructions <= MOST_INSTRUCTIONS_PER_OPERATION * shape->scalar_arithmetic ||
            is_unoptimized(profile, loop->function));
}

/* Such code keeps its indices in memory, so a large stride goes unnoticed. */
static const char unknown_stride_caveat[] =
    "First build with -O2 and record again. Without it the loop's stride is not known, and if it "
    "walks down a column, the remedy is to swap the loops. ";

static void check_scalar_loops(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    AUTO_VECTOR loop_vector loops = {0};
    hot_loops_find(evidence, rule->least_pct, &loops);
    VECTOR_EACH (loop, &loops) {
        if (!could_be_vectorised(evidence->profile, loop))
            continue;
        const double pct = evidence_pct(evidence, loop->cost);
        const struct finding finding = {
            .rule = rule,
            .finding =
                say(advice,
                    "A floating-point loop in %s takes %.0f%% of the CPU time, and works on one "
                    "number at a time.",
                    say_site(advice, loop->site), pct),
            .evidence = say(
                advice,
                "The loop took %s. It steps through memory with %u instructions: %u for "
                "scalar arithmetic, and none for vector arithmetic.",
                say_cost(advice, loop->cost), loop->instructions, loop->shape.scalar_arithmetic),
            .suggestion =
                say(advice,
                    "%sIf no round needs the result of the one before, let the compiler vectorise "
                    "it: build with %s, and mark pointers that do not overlap as restrict. A sum "
                    "also needs '#pragma omp simd reduction' and -fopenmp-simd. gcc's "
                    "-fopt-info-vec-missed says what stands in the way.",
                    is_unoptimized(evidence->profile, loop->function) ? unknown_stride_caveat : "",
                    say_vector_flags(advice)),
            .more = point_to_code(advice, loop->function),
            .site = loop->site,
            .at_stake_ns = (double)loop->cost.weight,
            .share_pct = pct,
        };
        advice_add(advice, &finding);
    }
}

struct exclusive_loops {
    struct cost cost;
    uint32_t hottest; /* instruction */
};

/*
 * Many samples of a store-exclusive land on the instruction after its loop. They count, but that
 * instruction is often on another line, so it is named only if nothing in a loop was sampled.
 */
static struct exclusive_loops find_exclusives(const struct listing *listing)
{
    const struct code_cost *costs = listing->instruction_costs;
    struct exclusive_loops found = {.hottest = NO_INDEX};
    uint64_t most = 0;
    VECTOR_EACH (block, &listing->flow.blocks) {
        const uint32_t end = MIN(block->first + block->count + 1, listing->instructions.count);
        const bool next_counts =
            block < vector_last(&listing->flow.blocks) && block[1].mix.exclusive;
        for (uint32_t i = block->first; block->mix.exclusive && i < end - next_counts; i++) {
            cost_add(&found.cost, costs[i].self);
            const bool inside = i < block->first + block->count;
            if (costs[i].self.weight > most && (inside || !most)) {
                found.hottest = i;
                most = inside ? costs[i].self.weight : 0;
            }
        }
    }
    return found;
}

static void check_atomics(struct advice *advice, const struct rule *rule)
{
    struct evidence *evidence = &advice->evidence;
    const struct system_load *load = evidence_load(evidence);
    if (!load || !system_has_feature(load, "lse"))
        return;
    for (size_t rank = 0; rank < evidence->hot.count &&
                          evidence_pct(evidence, evidence->hot.items[rank].self) >= rule->least_pct;
         rank++) {
        const struct listing *listing = evidence_listing(evidence, rank);
        const struct exclusive_loops loops =
            listing ? find_exclusives(listing) : (struct exclusive_loops){0};
        const double pct = evidence_pct(evidence, loops.cost);
        if (!listing || pct < rule->least_pct)
            continue;
        const struct site site = site_of_instruction(evidence, listing, loops.hottest);
        const struct finding finding = {
            .rule = rule,
            .finding =
                say(advice, "%s uses the old Armv8.0 atomics, although this CPU has faster ones.",
                    say_site(advice, site)),
            .evidence =
                say(advice,
                    "Its load-exclusive and store-exclusive loops took %s. They must retry "
                    "whenever threads collide. The CPU has LSE, which needs one instruction.",
                    say_cost(advice, loops.cost)),
            .suggestion =
                "Build with -march=armv8.1-a or later (-mcpu=tsv110 for a Kunpeng 920), or with "
                "-moutline-atomics if the program must also run on older CPUs.",
            .more = point_to_code(advice, listing->function),
            .site = site,
            .at_stake_ns = (double)loops.cost.weight,
            .share_pct = pct,
        };
        advice_add(advice, &finding);
        return;
    }
}

const struct rule code_rules[] = {
    {"unoptimized-build", check_optimization, 20, SEVERITY_BY_SHARE, NEEDS(&need_samples)},
    {"scalar-loop", check_scalar_loops, 20, SEVERITY_BY_SHARE, NEEDS(&need_samples, &need_code)},
    {"no-lse-atomics", check_atomics, 10, SEVERITY_BY_SHARE,
     NEEDS(&need_samples, &need_code, &need_load)},
    {0},
};
