/* The process's environment, also before the C library has set it up. */
#pragma once

#include "common/base/macros.h"

/* Copies the variable's value. False if it is not set, or is too long. */
bool environment_read(const char *name, char *value, size_t size);
