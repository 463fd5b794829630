/*
 * Follows the targets' threads and mappings through time, and turns what a sample saw into the
 * file's thread and stack ids, writing whatever definitions are new. Events must be given in the
 * order of their times. Its tables are bounded, so one stack may get several ids in a long run.
 */
#pragma once

#include "common/format/records.h"
#include "common/format/writer.h"
#include "common/naming/namer.h"

struct tracker;

/* For attr.sample_regs_user on this architecture. It includes the first argument register. */
uint64_t tracker_register_mask(void);

/* A thread's state as the kernel reports it. Any part may be missing, and none need be aligned. */
struct raw_stack {
    uint32_t pid, tid;
    uint64_t ip;
    bool in_kernel;
    bool is_32_bit;
    bool precise; /* ip is the event's own; the chain starts where the interrupt came, later */
    struct bytes call_chain; /* 64-bit entries, with the PERF_CONTEXT_* markers */
    struct bytes registers;  /* 64 bits for each bit of tracker_register_mask() */
    struct bytes memory;     /* from the stack pointer up; only what the kernel could copy */
};

struct stack_result {
    uint32_t stack;
    bool stitched;
    bool truncated;
};

struct mapping_event {
    uint32_t pid, tid;
    uint64_t start, size, file_offset;
    uint32_t device_major, device_minor;
    uint64_t inode;
    uint64_t generation; /* of the inode; 0 if unknown */
    uint64_t clock_ns;   /* monotonic_ns() when it was mapped; 0 if it is mapped now */
    const char *path;
};

/* The namer borrows the tracker's files, and must be destroyed first. */
struct tracker *tracker_create(struct writer *writer, struct namer *namer,
                               enum call_graph call_graph);
void tracker_destroy(struct tracker *tracker);

/* Learns a running process's threads and mappings from /proc, as it does any that turns up. */
void tracker_scan_process(struct tracker *tracker, uint32_t pid);
/*
 * Call this as soon as a mapping's record is seen, out of order, so that its file is opened while
 * the process still lives; and tracker_on_mapping() when its turn comes.
 */
void tracker_foresee_mapping(struct tracker *tracker, const struct mapping_event *mapping);
void tracker_on_mapping(struct tracker *tracker, const struct mapping_event *mapping);
void tracker_on_name(struct tracker *tracker, uint32_t pid, uint32_t tid, const char *name,
                     bool exec);
void tracker_on_fork(struct tracker *tracker, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                     uint32_t parent_tid);
void tracker_on_exit(struct tracker *tracker, uint32_t pid, uint32_t tid);
/* The kernel dropped records, which may have been about mappings. */
void tracker_on_lost(struct tracker *tracker);

uint32_t tracker_thread(struct tracker *tracker, uint32_t pid, uint32_t tid);
typedef void thread_visitor(void *context, uint32_t pid, uint32_t tid);
/* Those alive now. */
void tracker_each_thread(struct tracker *tracker, thread_visitor *visit, void *context);

/* This and the next two count the innermost frame with the namer. */
struct stack_result tracker_stack(struct tracker *tracker, const struct raw_stack *stack);
/* A stack of the sampled address alone. */
uint32_t tracker_leaf(struct tracker *tracker, const struct raw_stack *stack);
/* From return addresses that were unwound elsewhere, innermost first. */
uint32_t tracker_stack_of_returns(struct tracker *tracker, uint32_t pid, const uint64_t *addresses,
                                  size_t count, bool complete);
/* The frame of an ELF virtual address in a file that no target need have mapped. */
uint32_t tracker_frame_in_file(struct tracker *tracker, const char *path, uint64_t address);
/* A stack of that frame alone. To the namer, it counts as `weight` samples. */
uint32_t tracker_leaf_in_file(struct tracker *tracker, const char *path, uint64_t address,
                              uint32_t weight);

struct code_place {
    uint32_t module;
    uint64_t address; /* as in a frame */
};
/* The innermost frames of the stack that tracker_stack() last returned, innermost first. */
size_t tracker_last_places(const struct tracker *tracker, const struct code_place **places);
/* A new frame at each call. */
uint32_t tracker_define_frame(struct tracker *tracker, struct code_place place);
/* The last stack with one more frame, which is called by the place of that index. */
uint32_t tracker_last_stack_with(struct tracker *tracker, size_t index, uint32_t frame);
/* The module whose image, data or .bss holds a run-time address; false if none does. */
bool tracker_locate(struct tracker *tracker, uint32_t pid, uint64_t address,
                    struct code_place *place);
/* The module's file, which lives as long as the tracker; or NULL. */
struct elf_file *tracker_module_file(struct tracker *tracker, uint32_t module);
/* Changes whenever the process execs or its pid is reused, so that addresses mean new things. */
uint32_t tracker_address_space(struct tracker *tracker, uint32_t pid);
/* Changes whenever a module is added. Module ids run from 1 to this. */
uint32_t tracker_module_count(const struct tracker *tracker);
