/* The process's environment, also before the C library has set it up. */
#pragma once

#include "common/base/macros.h"

/* Copies the variable's value. False if it is not set, or is too long. */
bool environment_read(const char *name, char *value, size_t size);
/* The same for a line of /proc/PID/status. The value begins with a tab. */
bool status_read(const char *path, const char *name, char *value, size_t size);
