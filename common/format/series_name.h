/*
 * The names of a long recording's files. They tell when each lies, so that none need be opened to
 * be passed over:
 *
 *     db1-20301230T140500.012Z-60s-mariadbd.data    finished: its start, and its rounded length
 *     db1-20301230T140600.015Z-mariadbd.part        being written, or left by a kill
 */
#pragma once

#include "common/base/macros.h"

#define SERIES_WORD_BYTES 65

struct series_name {
    char host[SERIES_WORD_BYTES];
    char label[SERIES_WORD_BYTES]; /* what is recorded */
    uint64_t start_unix_ns;
    uint64_t length_s; /* 0 while it is unfinished */
};

/* Leaves out of the two words what does not belong in a file's name. */
struct series_name series_name_of(const char *host, const char *label);
void series_name_set_length(struct series_name *name, uint64_t length_ns);
/* The time by which the file has surely ended, whatever was rounded; UINT64_MAX if unfinished. */
uint64_t series_name_latest_ns(const struct series_name *name);

/* These two are for the caller to free. */
char *series_name_format(const struct series_name *name);
char *series_time_format(uint64_t unix_ns);
/* False unless series_name_format() could have given exactly this text. */
bool series_name_parse(const char *text, struct series_name *name);
