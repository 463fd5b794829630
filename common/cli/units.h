/* Numbers, durations and sizes, as users type and read them. */
#pragma once

#include "common/base/error.h"

MUST_CHECK struct error *parse_count(const char *text, uint64_t *count);
/* 0 or more, with or without a percent sign. */
MUST_CHECK struct error *parse_percent(const char *text, double *pct);
/* 30 (seconds), 1.5s, 710us, 5m, 2h. */
MUST_CHECK struct error *parse_duration(const char *text, uint64_t *duration_ns);
/* 4096, 64K, 1024M, 1GiB, in either case; all are powers of 1024. */
MUST_CHECK struct error *parse_size(const char *text, uint64_t *size_bytes);

/* Returned by value, so that `format_size(n).text` can stand in a printf call. */
struct short_text {
    char text[40];
};

/* As printf's "%.*f%s" rounds and spells it. From 0 to under FIXED_LIMIT, with up to 2 decimals. */
#define FIXED_LIMIT 1e13
struct short_text format_fixed(double value, uint32_t decimals, const char *suffix);

/* "1 sample", "1,234 samples". `plural` ends in "s", or in "es" after a hiss: "processes". */
struct counted_text {
    char text[80];
};
struct counted_text format_counted(uint64_t count, const char *plural);

struct short_text format_count(uint64_t count);          /* 1,234,567 */
struct short_text format_magnitude(uint64_t count);      /* 1.23 M */
struct short_text format_duration(uint64_t duration_ns); /* 8.01 s, 710 us */
struct short_text format_size(uint64_t size_bytes);      /* 63.2 KiB */
