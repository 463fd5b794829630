/* Messages on standard error, as "TOOL: text". Whatever the text holds, it stays one safe line. */
#pragma once

#include "common/base/macros.h"

void message(const char *format, ...) PRINTF_LIKE(1);
/* For out_of_memory(): allocates nothing. */
void message_out_of_memory(size_t wanted_bytes);
