/*
 * What was read of a JVM's memory, and some moments of one of its threads, as
 * tests/tools/java_steps saves them. It stands in for the JVM in replays and under the fuzzer.
 *
 * The file: a byte that is 1 for aarch64; the addresses of the exports; a 32-bit count of lines,
 * and the lines; then to its end, moments: the pc, 32 registers, and a counted copy of the stack.
 */
#pragma once

#include "common/base/cursor.h"
#include "record/java/hotspot/walk.h"

#define SNAPSHOT_LINE_BYTES 64

struct snapshot_line {
    uint64_t address;
    uint8_t bytes[SNAPSHOT_LINE_BYTES];
};

/* It must not move. */
struct jvm_snapshot {
    struct target_memory memory;
    const struct target_memory *source; /* of the lines that it lacks; or NULL */
    const struct arch *arch;
    uint64_t exports[VM_EXPORT_COUNT];
    VECTOR(struct snapshot_line) lines;
    struct id_map by_address;
    struct cursor moments;
};

static inline void jvm_snapshot_deinit(struct jvm_snapshot *snapshot)
{
    vector_deinit(&snapshot->lines);
    id_map_deinit(&snapshot->by_address);
}

static inline void jvm_snapshot_add(struct jvm_snapshot *snapshot, struct snapshot_line line)
{
    vector_push(&snapshot->lines, line);
    id_map_set(&snapshot->by_address, line.address, (uint32_t)snapshot->lines.count);
}

/* NULL if it has no such byte. */
static inline uint8_t *jvm_snapshot_byte(struct jvm_snapshot *snapshot, uint64_t address)
{
    struct snapshot_line line = {address - address % SNAPSHOT_LINE_BYTES};
    if (snapshot->source && !id_map_get(&snapshot->by_address, line.address) &&
        target_read(snapshot->source, line.address, line.bytes, sizeof(line.bytes)))
        jvm_snapshot_add(snapshot, line);
    const uint32_t number = id_map_get(&snapshot->by_address, line.address);
    return number ? &snapshot->lines.items[number - 1].bytes[address - line.address] : NULL;
}

static inline size_t jvm_snapshot_read(void *context, uint64_t address, void *bytes, size_t size)
{
    size_t done = 0;
    for (const uint8_t *next; done < size && (next = jvm_snapshot_byte(context, address + done));) {
        const size_t count =
            MIN(size - done, SNAPSHOT_LINE_BYTES - (address + done) % SNAPSHOT_LINE_BYTES);
        memcpy((uint8_t *)bytes + done, next, count);
        done += count;
    }
    return done;
}

/* The file must outlive it. */
static inline void jvm_snapshot_load(struct jvm_snapshot *snapshot, struct bytes file)
{
    struct cursor cursor = cursor_over(file);
    *snapshot = (struct jvm_snapshot){{snapshot, jvm_snapshot_read},
                                      .arch = cursor_u8(&cursor) ? &arch_aarch64 : &arch_x86_64};
    for (size_t i = 0; i < VM_EXPORT_COUNT; i++)
        snapshot->exports[i] = cursor_u64(&cursor);
    for (uint32_t left = cursor_u32(&cursor); left && cursor.left >= sizeof(struct snapshot_line);
         left--) {
        struct snapshot_line line;
        memcpy(&line, cursor_bytes(&cursor, sizeof(line)).data, sizeof(line));
        jvm_snapshot_add(snapshot, line);
    }
    snapshot->moments = cursor;
}

/* False after the last. */
static inline bool jvm_snapshot_next(struct jvm_snapshot *snapshot, struct registers *registers,
                                     struct bytes *stack)
{
    *registers = (struct registers){cursor_u64(&snapshot->moments)};
    for (size_t i = 0; i < REGISTER_LIMIT; i++)
        registers->values[i] = cursor_u64(&snapshot->moments);
    *stack = cursor_counted(&snapshot->moments);
    return !snapshot->moments.failed;
}

static inline struct java_walk_input
walk_of_moment(struct code_cache *cache, const struct registers *registers, struct bytes stack)
{
    const struct arch *arch = cache->methods.vm->machine->arch;
    const uint64_t stack_pointer = registers->values[arch->stack_pointer];
    return (struct java_walk_input){
        cache,
        {stack_pointer, stack},
        {registers->pc, stack_pointer, registers->values[arch->frame_pointer]},
        registers};
}
