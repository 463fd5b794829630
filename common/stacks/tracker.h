/*
 * Follows the targets' threads and mappings through time, and turns what a sample saw into the
 * builder's thread and stack ids. Events must be given in the order of their times. It knows no
 * machine: see code_finder.h.
 */
#pragma once

#include "common/base/id_map.h"
#include "common/builder/builder.h"
#include "common/stacks/address_map.h"
#include "common/stacks/code_finder.h"
#include "common/stacks/rewriter.h"
#include "common/symbols/symbol_table.h"

struct tracker;

struct tracker_options {
    struct code_finder finder;
    enum call_graph call_graph;
    const struct arch *arch;          /* NULL for a processor that we cannot unwind */
    struct register_layout registers; /* of a raw stack; its slots must outlive the tracker */
    uint32_t chain_limit;             /* the length at which the kernel cuts a call chain */
    bool is_offline; /* no ring is filling up, so a stack waits for a large unwind table */
};

struct stack_result {
    uint32_t stack;
    bool stitched;
    bool truncated;
};

/* It borrows the builder's files, and must be destroyed first. */
struct tracker *tracker_create(struct builder *builder, const struct tracker_options *options);
void tracker_destroy(struct tracker *tracker);
/* Takes it over. Go's is there from the start. */
void tracker_add_rewriter(struct tracker *tracker, struct rewriter rewriter);
/* For the stacks that follow, where events differ in these two options. */
void tracker_set_call_graph(struct tracker *tracker, enum call_graph call_graph,
                            uint32_t chain_limit);

/* Learns a running process's threads and mappings from the finder, as it does any that turns up. */
void tracker_scan_process(struct tracker *tracker, uint32_t pid);
/*
 * Call this as soon as a mapping's record is seen, out of order, so that its file is opened while
 * the process still lives; and tracker_on_mapping() when its turn comes.
 */
void tracker_foresee_mapping(struct tracker *tracker, const struct mapping_event *mapping);
void tracker_on_mapping(struct tracker *tracker, const struct mapping_event *mapping);
/* The process mapped some code at that time, and must be asked where. */
void tracker_on_unseen_mapping(struct tracker *tracker, uint32_t pid, uint32_t tid,
                               uint64_t clock_ns);
void tracker_on_name(struct tracker *tracker, uint32_t pid, uint32_t tid, const char *name,
                     bool exec);
/* Gives the thread a new id, so that its next name does not apply to its past. */
void tracker_renew_thread(struct tracker *tracker, uint32_t pid, uint32_t tid);
void tracker_on_fork(struct tracker *tracker, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                     uint32_t parent_tid);
void tracker_on_exit(struct tracker *tracker, uint32_t pid, uint32_t tid);
/* The kernel dropped records, which may have been about mappings. */
void tracker_on_lost(struct tracker *tracker);

/* Also for a while after it has ended. */
bool tracker_knows_process(const struct tracker *tracker, uint32_t pid);
/* The name of a process that has begun an exec and mapped nothing since; otherwise NULL. */
const char *tracker_unloaded_program(const struct tracker *tracker, uint32_t pid);

uint32_t tracker_thread(struct tracker *tracker, uint32_t pid, uint32_t tid);
/* As a segment begins: the new ids for those of the one before. See builder_keep_history(). */
uint32_t tracker_carry_thread(struct tracker *tracker, uint32_t thread);
uint32_t tracker_carry_stack(struct tracker *tracker, uint32_t stack);
const struct segment_history *tracker_history(const struct tracker *tracker);
typedef void thread_visitor(void *context, uint32_t pid, uint32_t tid);
/* Those alive now. */
void tracker_each_thread(struct tracker *tracker, thread_visitor *visit, void *context);

/* Makes keys of the modules that their processes have mapped. */
void tracker_list_mapped_modules(const struct tracker *tracker, struct id_map *modules);

/* This and the next three count as one sample of the innermost frame. */
struct stack_result tracker_stack(struct tracker *tracker, const struct raw_stack *stack);
/* For a record that cannot say that its stack is a guess: it is never stitched. */
uint32_t tracker_certain_stack(struct tracker *tracker, const struct raw_stack *stack);
/* A stack of the sampled address alone. */
uint32_t tracker_leaf(struct tracker *tracker, const struct raw_stack *stack);
/* From return addresses that were unwound elsewhere, innermost first. */
uint32_t tracker_stack_of_returns(struct tracker *tracker, uint32_t pid, const uint64_t *addresses,
                                  size_t count, bool complete);
/* Of the kernel's frames alone, from return addresses, innermost first. It is no sample. */
uint32_t tracker_kernel_stack(struct tracker *tracker, struct bytes addresses);

/* Of frames that all have symbols, which a runtime has told. It is no sample. */
uint32_t tracker_symbolic_stack(struct tracker *tracker, const struct captured_stack *stack);

#define TRACKER_PLACE_LIMIT 16
/* The innermost frames of the last stack, innermost first. */
size_t tracker_last_places(struct tracker *tracker, const struct code_place **places);
/* How much of its sample's copy the last stack needed; more than there was, if it ran off the end.
 */
size_t tracker_last_needed_bytes(const struct tracker *tracker);
/* The last stack with one more frame, which is called by the place of that index. */
uint32_t tracker_last_stack_with(struct tracker *tracker, size_t index, struct code_place place);

/* The module whose image, data or .bss holds a run-time address; false if none does. */
bool tracker_locate(struct tracker *tracker, uint32_t pid, uint64_t address,
                    struct code_place *place);
/* Maps each segment of the process's files, .bss too. An offset there is an ELF virtual address. */
void tracker_map_images(struct tracker *tracker, uint32_t pid, struct address_map *images);
/* Where a run-time address of code lies. It leaves the last stack alone, as the next two do. */
struct code_place tracker_code_place(struct tracker *tracker, uint32_t pid, uint64_t address);
/* The extent of the function that holds it, by the unwind tables of its file; or zeros. */
struct symbol tracker_function_at(struct tracker *tracker, struct code_place place);
/* A stack of that place alone. It is no sample. */
uint32_t tracker_place_stack(struct tracker *tracker, struct code_place place);
struct builder *tracker_builder(const struct tracker *tracker);
/* What was added to a module's addresses in the process; false unless it has mapped its code. */
bool tracker_load_bias(struct tracker *tracker, uint32_t pid, uint32_t module, uint64_t *bias);
/* A new module, for a rewriter's frames that have names and no addresses. */
uint32_t tracker_add_symbolic_module(struct tracker *tracker, const char *name);
/* The module's file, which lives as long as the builder; or NULL. */
struct elf_file *tracker_module_file(struct tracker *tracker, uint32_t module);
/* Changes whenever the process execs or its pid is reused, so that addresses mean new things. */
uint32_t tracker_address_space(struct tracker *tracker, uint32_t pid);
/* Changes whenever a module is added. Module ids run from 1 to this. */
uint32_t tracker_module_count(const struct tracker *tracker);
