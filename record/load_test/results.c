#include "record/load_test/results.h"

#include "common/pmu/counts.h"
#include "record/load_test/json.h"

#include <math.h>

#define LONGEST_TEXT 200

static uint64_t count_at(const char *value, const char *path, uint64_t scale)
{
    return whole_count(json_number(json_find(value, path)) * (double)scale);
}

static const char *text_at(struct arena *arena, const char *value, const char *path)
{
    return arena_format(arena, "%.*s", LONGEST_TEXT, json_string(arena, json_find(value, path)));
}

static struct error *require_work(const struct load_test_record *result)
{
    if (result->duration_ns == NOT_MEASURED || result->bytes == NOT_MEASURED)
        return error_failed("its output has no result");
    return result->duration_ns && result->bytes
               ? NULL
               : error_failed("it moved no data. Give it longer with -d");
}

/* Warnings may come before the JSON. */
static const char *find_document(const char *output)
{
    const char *line = *output == '{' ? NULL : strstr(output, "\n{");
    return line ? line + 1 : output;
}

struct error *parse_fio(const char *output, struct arena *arena, struct load_test_record *result)
{
    const enum load_test test = result->test;
    const bool reads =
        test == LOAD_SEQUENTIAL_READ || test == LOAD_RANDOM_READ || test == LOAD_SINGLE_READ;
    const char *document = find_document(output);
    const char *job = json_find(document, "jobs/0");
    const char *work = json_find(job, reads ? "read" : "write");
    const char *latency =
        json_find(test == LOAD_SYNC ? json_find(job, "sync") : work, "lat_ns/percentile");
    result->tool = text_at(arena, document, "fio version");
    result->duration_ns = count_at(work, "runtime", NS_PER_MS);
    result->bytes = count_at(work, "io_bytes", 1);
    result->operations = count_at(work, "total_ios", 1);
    result->p50_ns = count_at(latency, "50.000000", 1) ?: NOT_MEASURED;
    result->p99_ns = count_at(latency, "99.000000", 1) ?: NOT_MEASURED;
    result->retransmissions = NOT_MEASURED;
    return require_work(result);
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Only the sender's TCP knows them. */
static void read_round_trips(const char *document, struct load_test_record *result)
{
    AUTO_VECTOR VECTOR(uint64_t) times = {0};
    for (const char *item = json_find(document, "intervals/0"); item; item = json_next(item)) {
        const uint64_t time_ns = count_at(item, "streams/0/rtt", NS_PER_US);
        if (time_ns && time_ns != NOT_MEASURED)
            vector_push(&times, time_ns);
    }
    vector_sort(&times, compare_numbers);
    result->p50_ns = times.count ? times.items[times.count / 2] : NOT_MEASURED;
    result->p99_ns = times.count ? times.items[times.count * 99 / 100] : NOT_MEASURED;
}

/* What was sent may still lie in buffers, so only what has arrived counts. */
struct error *parse_iperf(const char *output, struct arena *arena, struct load_test_record *result)
{
    const char *document = find_document(output);
    const char *complaint = text_at(arena, document, "error");
    if (*complaint)
        return error_failed("%s", complaint);
    result->tool = text_at(arena, document, "start/version");
    result->place = text_at(arena, document, "start/connected/0/remote_host");
    result->duration_ns = count_at(document, "end/sum_received/seconds", NS_PER_S);
    result->bytes = count_at(document, "end/sum_received/bytes", 1);
    result->operations = NOT_MEASURED;
    result->retransmissions = count_at(document, "end/sum_sent/retransmits", 1);
    read_round_trips(document, result);
    return require_work(result);
}
