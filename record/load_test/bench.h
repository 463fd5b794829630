/* What the tests of disks and of links share: running their program, and keeping the results. */
#pragma once

#include "common/base/subprocess.h"
#include "common/format/network_records.h"
#include "common/format/records.h"

struct bench {
    int signal_fd; /* readable once the user interrupts */
    bool quiet;
    struct arena arena;
    VECTOR(struct load_test_record) results;
    VECTOR(struct note_record) notes;
};

/* A disk or a link that is to be tested. */
struct load_subject {
    const char *name; /* a directory's whole path, or HOST:PORT */
    uint64_t time_ns; /* for all of its tests */
    const char *host, *port;
    uint64_t device, file_bytes;
};

typedef struct error *result_parser(const char *output, struct arena *arena,
                                    struct load_test_record *result);

/*
 * Runs a program that is meant to take so long, and fills in the result. An error's system_code is
 * ECANCELED if the user interrupted it.
 */
MUST_CHECK struct error *bench_measure(struct bench *bench, const char *const *arguments,
                                       uint64_t time_ns, result_parser *parse,
                                       struct load_test_record *result);
void bench_keep(struct bench *bench, const struct load_test_record *result);
/* Tells the user now, and the readers later. */
void bench_note(struct bench *bench, const char *code, const char *format, ...) PRINTF_LIKE(3);

/* disk.c and link.c. The first of each pair refuses what it must, and changes nothing. */
MUST_CHECK struct error *disk_plan(struct arena *arena, const char *text,
                                   struct load_subject *subject);
MUST_CHECK struct error *disk_test(struct bench *bench, const struct load_subject *subject);
MUST_CHECK struct error *link_plan(struct arena *arena, const char *text,
                                   struct load_subject *subject);
MUST_CHECK struct error *link_test(struct bench *bench, const struct load_subject *subject);
