/*
 * Where a C library's condition variables keep their futex words. glibc moved them in 2.25
 * and 2.41, and distributions took that into older versions, so only the library's code can tell.
 */
#pragma once

#include "common/symbols/binary.h"

/* From the code of pthread_cond_init(). 0 if it does not tell. */
uint32_t condition_words_offset_in_code(struct bytes code, const char *arch);
/* The same, for a file that may have that function. */
uint32_t condition_words_offset(struct binary *binary);
