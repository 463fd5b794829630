#include "common/import/pprof/sample_types.h"

#include "common/base/text.h"

struct pprof_unit {
    const char *word; /* also with an "s" */
    const char *abbreviation;
    const char *unit;
    uint64_t scale;
};

static const struct pprof_unit units[] = {
    {"nanosecond", "ns", UNIT_NAME_NANOSECONDS, 1},
    {"microsecond", "us", UNIT_NAME_NANOSECONDS, NS_PER_US},
    {"millisecond", "ms", UNIT_NAME_NANOSECONDS, NS_PER_MS},
    {"second", "s", UNIT_NAME_NANOSECONDS, NS_PER_S},
    {"byte", "b", UNIT_NAME_BYTES, 1},
    {"kilobyte", "kb", UNIT_NAME_BYTES, KIB},
    {"megabyte", "mb", UNIT_NAME_BYTES, MIB},
    {"count", "", UNIT_NAME_COUNT, 1},
};

/* How the types start that tell how much there is, and not how much happened. */
static const char *const level_prefixes[] = {"inuse_", "goroutine", "threadcreate"};

struct type_survey {
    const struct pprof_types *types;
    uint64_t sums[PPROF_TYPE_LIMIT];
    const char *faults[PPROF_TYPE_LIMIT];
};

static struct pprof_unit unit_of(const char *word)
{
    for (size_t i = 0; i < ARRAY_COUNT(units); i++) {
        const size_t length = strlen(units[i].word);
        if (strcasecmp(word, units[i].abbreviation) == 0 ||
            (strncasecmp(word, units[i].word, length) == 0 &&
             (!word[length] || string_equal(word + length, "s"))))
            return units[i];
    }
    return (struct pprof_unit){.unit = word, .scale = 1};
}

static struct error *survey_sample(void *context, const Pprof__Sample *sample)
{
    struct type_survey *survey = context;
    for (size_t i = 0; i < sample->n_values; i++) {
        const uint64_t scale = survey->types->all[i].scale;
        if (sample->values[i] < 0)
            survey->faults[i] = "negative values, as a difference of two profiles has";
        else if ((uint64_t)sample->values[i] >= (SAMPLE_COUNT_LIMIT - survey->sums[i]) / scale)
            survey->faults[i] = "values that add up to over 2^62, the limit";
        else
            survey->sums[i] += (uint64_t)sample->values[i] * scale;
    }
    return NULL;
}

static bool is_level(const char *name)
{
    for (size_t i = 0; i < ARRAY_COUNT(level_prefixes); i++)
        if (string_starts_with(name, level_prefixes[i]))
            return true;
    return false;
}

static bool is_same_type(const struct pprof_tables *tables, const Pprof__ValueType *a,
                         const Pprof__ValueType *b)
{
    return string_equal(pprof_text(tables, a->name_text), pprof_text(tables, b->name_text)) &&
           string_equal(pprof_text(tables, a->unit_text), pprof_text(tables, b->unit_text));
}

/* A cut file may have lost the name, and a recording's events must differ in theirs. */
static char *distinct_name(const struct pprof_tables *tables, size_t index)
{
    const char *name = pprof_text(tables, tables->types.items[index].name_text);
    bool is_distinct = *name;
    for (size_t i = 0; i < index; i++)
        is_distinct &= !string_equal(name, pprof_text(tables, tables->types.items[i].name_text));
    return is_distinct ? string_copy(name)
                       : string_format("%s%zu", *name ? name : "value", index + 1);
}

static void define_event(struct pprof_types *types, const struct pprof_tables *tables, size_t index,
                         struct builder *builder)
{
    const Pprof__ValueType *type = &tables->types.items[index];
    const struct pprof_unit unit = unit_of(pprof_text(tables, type->unit_text));
    AUTO_FREE char *name = distinct_name(tables, index);
    const bool is_cpu = string_equal(name, "cpu") && string_equal(unit.unit, UNIT_NAME_NANOSECONDS);
    const bool has_period = is_cpu && is_same_type(tables, type, &tables->period_type) &&
                            tables->period < SAMPLE_COUNT_LIMIT / unit.scale;
    types->all[index].event = builder_add_event(
        builder, (struct event_record){
                     .name = name,
                     .role = is_cpu ? EVENT_CLOCK : EVENT_OTHER,
                     .period = has_period ? tables->period * unit.scale : 0,
                     .unit = unit.unit,
                     .flags = (is_level(name) ? EVENT_IS_LEVEL : 0) |
                              (types->sample_count_index == SIZE_MAX ? EVENT_IS_UNCOUNTED : 0),
                 });
}

/* As in pprof: the one that the profile names, or else the last. SIZE_MAX if none is of use. */
static size_t default_type(const struct pprof_tables *tables, const struct type_survey *survey)
{
    const char *wanted = pprof_text(tables, tables->default_type_text);
    size_t last = SIZE_MAX;
    for (size_t i = 0; i < tables->types.count; i++) {
        if (survey->faults[i])
            continue;
        if (*wanted && string_equal(wanted, pprof_text(tables, tables->types.items[i].name_text)))
            return i;
        last = i;
    }
    return last;
}

struct error *pprof_types_define(struct pprof_types *types, const struct pprof_tables *tables,
                                 struct conversion *conversion)
{
    if (!tables->types.count)
        return error_failed("this pprof profile is %s. Fetch it again",
                            tables->is_cut ? "cut short before its samples"
                                           : "without any sample type");
    *types = (struct pprof_types){.sample_count_index = SIZE_MAX};
    for (size_t i = 0; i < tables->types.count; i++)
        types->all[i].scale = unit_of(pprof_text(tables, tables->types.items[i].unit_text)).scale;
    struct type_survey survey = {types};
    TRY(pprof_each_sample(tables, survey_sample, &survey));

    const size_t first = default_type(tables, &survey);
    if (first == SIZE_MAX)
        return error_failed("this pprof profile has %s. To compare two, give both to kreport diff",
                            survey.faults[0]);
    for (size_t i = 0; i < tables->types.count; i++)
        if (!survey.faults[i] &&
            string_equal(pprof_text(tables, tables->types.items[i].name_text), "samples"))
            types->sample_count_index = i;
    define_event(types, tables, first, conversion->builder);
    for (size_t i = 0; i < tables->types.count; i++) {
        if (survey.faults[i])
            conversion_note(conversion, "import-unused",
                            "the sample type %s is left out: it has %s",
                            pprof_text(tables, tables->types.items[i].name_text), survey.faults[i]);
        else if (i != first)
            define_event(types, tables, i, conversion->builder);
    }
    return NULL;
}
