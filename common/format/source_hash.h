/* The hash by which a recording recognises a source file. */
#pragma once

#include "common/base/bytes.h"

#define SOURCE_HASH_BYTES 20

/* SHA-1 of the text without a UTF-8 BOM or CRs before LFs, so that a Windows checkout matches. */
void source_hash(struct bytes text, uint8_t hash[SOURCE_HASH_BYTES]);
