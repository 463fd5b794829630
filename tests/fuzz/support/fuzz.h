/* What the fuzz targets share. Each defines the one function that libFuzzer, or replay.c, calls. */
#pragma once

#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A promise that the code under test made in its header. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* Reads every byte, so that AddressSanitizer sees a result that points outside the input. */
void fuzz_touch(struct bytes bytes);
void fuzz_touch_string(const char *text);

/* Whether the call succeeded. An error is a fine answer to any input. */
bool fuzz_succeeded(struct error *error);
