/* Tests the way to a host and back with iperf3, whose server the user has started there. */
#include "common/base/text.h"
#include "common/cli/units.h"
#include "record/load_test/bench.h"
#include "record/load_test/results.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>

#define DEFAULT_PORT "5201"
#define LONGEST_HOST 253
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:%"
/* The server stops listening for a moment after each test. */
#define PAUSE_MS 250
#define MOST_TRIES 4

static void split_endpoint(char *text, struct load_subject *subject)
{
    char *colon = strrchr(text, ':');
    const bool has_port = colon && (*text == '[' ? colon[-1] == ']' : colon == strchr(text, ':'));
    subject->port = has_port ? colon + 1 : DEFAULT_PORT;
    if (has_port)
        *colon = 0;
    const bool has_brackets = *text == '[' && string_ends_with(text, "]");
    if (has_brackets)
        text[strlen(text) - 1] = 0;
    subject->host = text + has_brackets;
}

struct error *link_plan(struct arena *arena, const char *text, struct load_subject *subject)
{
    split_endpoint(arena_format(arena, "%s", text), subject);
    const char *host = subject->host;
    if (!*host || *host == '-' || host[strspn(host, HOST_CHARACTERS)] ||
        strlen(host) > LONGEST_HOST)
        return error_usage("'%s' names no host. Write it like net=db1, net=10.0.0.2:5201 or "
                           "net=[::1]:5201",
                           text);
    uint64_t port = 0;
    AUTO_ERROR struct error *error = parse_count(subject->port, &port);
    if (error || !port || port > UINT16_MAX)
        return error_usage("'%s' is no port. Give one from 1 to 65535", subject->port);
    subject->port = arena_format(arena, "%" PRIu64, port);
    subject->name =
        arena_format(arena, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, subject->port);
    return NULL;
}

/* iperf3 takes only whole seconds. */
static struct error *run_test(struct bench *bench, const struct load_subject *subject,
                              enum load_test test)
{
    struct arena *arena = &bench->arena;
    const uint64_t seconds = MAX(subject->time_ns / 2 / NS_PER_S, 1);
    const char *const arguments[] = {
        "iperf3",
        "--json",
        "--interval=0.1",
        "--connect-timeout=5000",
        arena_format(arena, "--client=%s", subject->host),
        arena_format(arena, "--port=%s", subject->port),
        arena_format(arena, "--time=%" PRIu64, seconds),
        test == LOAD_RECEIVE ? "--reverse" : NULL,
        NULL,
    };
    struct load_test_record result = {test, subject->name, .depth = 1};
    TRY(bench_measure(bench, arguments, seconds * NS_PER_S, parse_iperf, &result));
    bench_keep(bench, &result);
    return NULL;
}

static bool is_not_ready(const struct error *error)
{
    return strstr(error->message, "refused") || strstr(error->message, "busy");
}

struct error *link_test(struct bench *bench, const struct load_subject *subject)
{
    struct error *error = run_test(bench, subject, LOAD_SEND);
    if (error && error->system_code != ECANCELED)
        return error_remedy(error, "Check that 'iperf3 -s -p %s' runs there, and can be reached",
                            subject->port);
    TRY(error);
    for (int tries = 0; !tries || (error && is_not_ready(error) && tries < MOST_TRIES); tries++) {
        error_destroy(error);
        poll(&(struct pollfd){bench->signal_fd, POLLIN}, 1, PAUSE_MS);
        error = run_test(bench, subject, LOAD_RECEIVE);
    }
    if (!error || error->system_code == ECANCELED)
        return error;
    bench_note(bench, "load-test-one-way", "receiving from %s was not measured: %s", subject->name,
               error->message);
    error_destroy(error);
    return NULL;
}
