/* Reads what a JVM answers to GC.class_histogram: the live objects of each class. */
#pragma once

#include "common/base/interner.h"

struct class_total {
    uint64_t count, bytes;
};

/* A zeroed one is empty. Classes of one name are summed. */
struct class_histogram {
    struct interner names;
    VECTOR(struct class_total) totals; /* by the names' numbers, less 1 */
};

void class_histogram_deinit(struct class_histogram *histogram);
/* False unless the text has rows, and they add up to its last line. */
bool class_histogram_parse(struct class_histogram *histogram, const char *text);
