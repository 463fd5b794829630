/* The state of python.bpf.h. The roster holds it, for all the objects that walk frames. */
#pragma once

#include "record/bpf/python_messages.h"
#include "record/bpf/roster.bpf.h"
#include "record/python/cpython/walk.h"

#define PYTHON_RING_BYTES (2 << 20)
#define PYTHON_TOLD_SLOTS 65536
#define PYTHON_THREAD_SLOTS 4096
#define PYTHON_MET_SLOTS 64

/* A sample may interrupt a tracepoint's program. */
enum python_slot {
    PYTHON_AT_SAMPLE,
    PYTHON_AT_TRACEPOINT,
    PYTHON_SLOT_COUNT
};

/* A code object cannot be freed during a walk of a thread that runs it, so it is read only once. */
struct python_met_code {
    __u64 walk_number, address, key;
};

struct python_state {
    struct python_runtime runtime;
    __u64 thread_pointer, interpreter, next_interpreter, thread, oldest_thread, place;
    __u32 is_busy;
    struct python_walk walk;
    __u64 walk_number;
    struct python_met_code met[PYTHON_MET_SLOTS];
    struct python_code_message code;
    struct python_stack_message stack;
};

struct python_recollections {
    __u32 told_codes[PYTHON_TOLD_SLOTS];
    __u64 threads[PYTHON_THREAD_SLOTS]; /* by tid; checked before use */
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct python_control);
} python_control SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PYTHON_PROCESS_LIMIT);
    __type(key, __u32);
    __type(value, struct python_runtime);
} python_pids SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, PYTHON_SLOT_COUNT);
    __type(key, __u32);
    __type(value, struct python_state);
} python_states SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct python_recollections);
} python_known SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, PYTHON_RING_BYTES);
} python_output SEC(".maps");

/* Empty until an interpreter is found, as the walker takes a while to load. */
struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} python_sampler SEC(".maps");
