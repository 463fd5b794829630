/* From the JVM's spelling of text and of classes to the one that users read. */
#pragma once

#include "common/base/buffer.h"
#include "record/java/hotspot/vm.h"

/* Longer names are taken for damage. A class file allows 65,535. */
#define SYMBOL_LIMIT_BYTES 4096

/* Appends UTF-16 as UTF-8, with the replacement character for NUL and for half a pair. */
void java_append_utf16(struct buffer *text, const uint16_t *units, size_t count);
/* Appends the Symbol at an address as UTF-8. False unless it reads as one. */
bool java_append_symbol(struct buffer *text, const struct hotspot *vm, uint64_t symbol);

/*
 * Appends "java.util.Map$Entry" for "java/util/Map$Entry". A class that the JVM made loses the
 * address and the serial number in its name, which differ from run to run.
 */
void java_append_class_name(struct buffer *text, const char *internal_name);
/* The same for any type: an array's "[[I" becomes "int[][]". */
void java_append_type_name(struct buffer *text, const char *internal_name);
