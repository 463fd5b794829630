/*
 * write_counts <DESCRIPTION >RECORDING: a recording of one second, with the counts that it is told.
 *
 *     pmu NAME [intel|amd=FAMILY] [model=N] [midr=N] [level=N] [smt] [any_thread]
 *     group RUNNING_PCT COUNTER=COUNT...     of the last PMU
 *     source N                               an enum branch_source
 *     site ADDRESS KIND EXECUTED MISPREDICTED SIGHTINGS RUNNING_PCT
 */
#include "common/base/text.h"
#include "common/format/counter_records.h"
#include "common/format/records.h"
#include "common/format/writer.h"
#include "common/pmu/cpus/cpu_identity.h"

#include <stdio.h>
#include <unistd.h>

#define MOST_COUNTERS 48

struct recording {
    struct writer *writer;
    uint32_t pmus, groups;
};

static char *next_word(char **line)
{
    return strtok_r(NULL, " \n", line);
}

static uint64_t next_number(char **line)
{
    return strtoull(next_word(line), NULL, 0);
}

/* Cuts "=NUMBER" off the word. */
static uint64_t take_value(char *word)
{
    strsep(&word, "=");
    return word ? strtoull(word, NULL, 0) : 0;
}

static void add_pmu(struct recording *recording, char **line)
{
    struct pmu_record pmu = {++recording->pmus, next_word(line), VENDOR_ARM, .topdown_level = 2};
    for (char *word; (word = next_word(line));) {
        const uint64_t value = take_value(word);
        if (string_equal(word, "intel") || string_equal(word, "amd")) {
            pmu.vendor = string_equal(word, "amd") ? VENDOR_AMD : VENDOR_INTEL;
            pmu.family = value ?: 6;
        }
        pmu.model = string_equal(word, "model") ? value : pmu.model;
        pmu.midr = string_equal(word, "midr") ? value : pmu.midr;
        pmu.topdown_level = string_equal(word, "level") ? value : pmu.topdown_level;
        pmu.smt_active |= string_equal(word, "smt");
        pmu.any_thread |= string_equal(word, "any_thread");
    }
    writer_add(recording->writer, &pmu_schema, &pmu);
}

static void add_group(struct recording *recording, char **line)
{
    struct counter_item items[MOST_COUNTERS];
    uint64_t counts[MOST_COUNTERS];
    const uint64_t running_ns = next_number(line) * NS_PER_S / 100;
    size_t count = 0;
    for (char *word; count < MOST_COUNTERS && (word = next_word(line)); count++) {
        counts[count] = take_value(word);
        items[count] = (struct counter_item){word};
    }
    const uint32_t id = ++recording->groups;
    writer_add(recording->writer, &counter_group_schema,
               &(struct counter_group_record){id, recording->pmus, {items, count}});
    const struct count_row row = {id, 0, 0, NOT_MEASURED, NS_PER_S, running_ns, {counts, count}};
    writer_add(recording->writer, &counter_totals_schema,
               &(struct counts_record){0, NS_PER_S, {&row, 1}});
}

static void add_site(struct writer *writer, char **line)
{
    struct branch_site_row row = {0};
    row.stack =
        writer_add_stack(writer, STACK_EMPTY, writer_add_frame(writer, 1, next_number(line)));
    row.kind = next_number(line);
    row.executed = next_number(line);
    row.mispredicted = next_number(line);
    row.sightings = next_number(line);
    const uint64_t running_ns = next_number(line) * NS_PER_S / 100;
    writer_add(
        writer, &branch_sites_schema,
        &(struct branch_sites_record){0, NS_PER_S, NS_PER_S, running_ns, NOT_MEASURED, {&row, 1}});
}

int main(void)
{
    CLEANUP(writer_destroyp) struct writer *writer = writer_create(STDOUT_FILENO, "the output");
    struct recording recording = {writer};
    writer_add(writer, &header_schema, &(struct header_record){"write_counts", "x86_64"});
    writer_add(writer, &module_schema, &(struct module_record){1, MODULE_ELF, "/synthetic"});
    for (char text[4096]; fgets(text, sizeof(text), stdin);) {
        char *line = NULL;
        const char *verb = strtok_r(text, " \n", &line) ?: "";
        if (string_equal(verb, "pmu"))
            add_pmu(&recording, &line);
        else if (string_equal(verb, "group"))
            add_group(&recording, &line);
        else if (string_equal(verb, "source"))
            writer_add(writer, &branch_source_schema,
                       &(struct branch_source_record){next_number(&line)});
        else if (string_equal(verb, "site"))
            add_site(writer, &line);
    }
    writer_add(writer, &status_schema,
               &(struct status_record){NS_PER_S, NOT_MEASURED, NOT_MEASURED});
    writer_add(writer, &end_schema, &(struct end_record){0});
    AUTO_ERROR struct error *error = writer_flush(writer);
    return error != NULL;
}
