/*
 * Picks values out of the JSON that fio and iperf3 print. A value is a pointer to its first byte,
 * in text that may be anything. NULL stands for a missing one, and every function takes it.
 */
#pragma once

#include "common/base/arena.h"

/* The member at a path of keys, like "end/sum/bytes". In an array, any key finds the first item. */
const char *json_find(const char *value, const char *path);
/* The item that follows this one in its array. */
const char *json_next(const char *item);

/* NAN unless it is a number. */
double json_number(const char *value);
/* Empty unless it is a string. An escape gives the character after its backslash. */
const char *json_string(struct arena *arena, const char *value);
