/*
 * Reads a few things in the Java heap. The collector moves objects meanwhile, so each is believed
 * only if it has the class that it should have.
 */
#pragma once

#include "common/base/buffer.h"
#include "record/java/hotspot/vm.h"

#define SUPERCLASS_LIMIT 64

struct java_heap {
    const struct hotspot *vm;
    bool narrow_references, narrow_classes, compact_headers;
    bool coloured_references; /* ZGC's */
    uint64_t reference_base, class_base;
    uint32_t reference_shift, class_shift;
    uint64_t string_class, thread_class;
    uint32_t string_value, string_coder, thread_name; /* offsets; JDK 8 has no coder */
};

/* False until the JVM has loaded its first classes. */
bool java_heap_init(struct java_heap *heap, const struct hotspot *vm);

/* 0 if the class has no such field. */
uint32_t java_field_offset(const struct hotspot *vm, uint64_t class, const char *name);
uint64_t java_heap_class_of(const struct java_heap *heap, uint64_t object);
/* The reference in a field, at its full size. */
uint64_t java_heap_reference_at(const struct java_heap *heap, uint64_t address);

typedef bool object_test(const struct java_heap *heap, uint64_t object, uint64_t class);
bool java_heap_is_instance(const struct java_heap *heap, uint64_t object, uint64_t wanted);
/* The address that a full-size reference stands for, if the object there passes; or 0. */
uint64_t java_heap_resolve(const struct java_heap *heap, uint64_t reference, object_test *passes,
                           uint64_t class);

/* Appends the name of the Thread that a full-size reference, as it is stored, leads to. */
bool java_heap_append_thread_name(const struct java_heap *heap, uint64_t reference,
                                  struct buffer *name);
