/* Pieces of a finding's sentences and commands. All are in the advice's arena. */
#pragma once

#include "report/advice/rules.h"

#define say(advice, ...) arena_format((advice)->arena, __VA_ARGS__)

const char *say_time(struct advice *advice, double duration_ns);
const char *say_count(struct advice *advice, double count);
/* Short enough for a sentence. */
const char *say_function(struct advice *advice, uint32_t function);
/* Like "parse (json.c:120)". */
const char *say_site(struct advice *advice, struct site site);
/* Like "1.20 s of 1.60 s of CPU time (75%, 1,199 samples)". */
const char *say_cost(struct advice *advice, struct cost cost);
/* Like "80% of it comes from parse (json.c:120)". */
const char *say_source(struct advice *advice, const struct activity_source *source);
/* Like ", led by parse (json.c:120)"; empty if no caller stands out. */
const char *say_mostly(struct advice *advice, const struct activity_source *source);

/* Commands for the same recordings and filters. The option and its value may be NULL. */
struct pointer point_to_view(struct advice *advice, const char *view, const char *option,
                             const char *value);
struct pointer point_to_callers(struct advice *advice, uint32_t function);
struct pointer point_to_code(struct advice *advice, uint32_t function);

struct site site_of_function(const struct profile *profile, uint32_t function);
