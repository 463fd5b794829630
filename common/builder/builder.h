/*
 * The one way in which modules, threads, frames and stacks get into a recording. It numbers them,
 * writes each when it is first used, and has the namer name the frames. Its tables are bounded, so
 * in a long run one frame or stack may get several ids. One thread calls it.
 *
 * What it writes is a series of segments, each a whole recording that needs no other. The ids of
 * events, and of modules until they are released, last as long as the builder. Those of threads,
 * frames and stacks end with their segment: whoever keeps any must watch builder_segment().
 */
#pragma once

#include "common/builder/history.h"
#include "common/naming/namer.h"

struct builder;

/* Begins the first segment. The descriptor stays the caller's, and `naming` must outlive it. */
struct builder *builder_create(int fd, const char *name, const struct naming_options *naming);
void builder_destroy(struct builder *builder);
DEFINE_CLEANUP(struct builder, builder_destroy)

const struct naming_options *builder_naming(const struct builder *builder);
/* For the records that define nothing. A segment's header must be added before its modules. */
struct writer *builder_writer(const struct builder *builder);
/* A record that every later segment repeats. */
void builder_add_lasting(struct builder *builder, const struct schema *schema, const void *record);

/* These three choose the id, and return it. Each call defines a new one. */
uint32_t builder_add_event(struct builder *builder, struct event_record event);
uint32_t builder_add_thread(struct builder *builder, struct thread_record thread);
/* Takes module.file over. The build id is for a module that has no file. */
uint32_t builder_add_module(struct builder *builder, struct named_module module,
                            struct bytes build_id);

/* The process of a MODULE_JIT is gone, so a later segment may give its id to another such. */
void builder_release_module(struct builder *builder, uint32_t id);
/* What becomes known of a MODULE_JIT after it was added. The path is copied. */
void builder_set_runtime(struct builder *builder, uint32_t id, const struct jit_runtime *runtime);
void builder_set_dump(struct builder *builder, uint32_t id, struct named_dump dump);
void builder_rename_thread(struct builder *builder, struct thread_record thread);

/* Module ids run from 1 to this. */
uint32_t builder_module_count(const struct builder *builder);
/* Good until a module is added. Its file lives as long as the builder. */
const struct named_module *builder_module(const struct builder *builder, uint32_t id);
bool builder_module_has_frames(const struct builder *builder, uint32_t id);
/* 0 if the present segment has it, 1 if the last one had, and so on. */
uint32_t builder_module_idle_segments(const struct builder *builder, uint32_t id);
/* Before a record of the caller's own refers to it. */
void builder_use_module(struct builder *builder, uint32_t id);
/* The module of addresses that no mapping holds. */
uint32_t builder_unknown_module(struct builder *builder);

/* For an address whose code may change: tells the namer that frame `id`, or a new one, was seen. */
uint32_t builder_dated_frame(struct builder *builder, struct code_place place, uint32_t id,
                             uint64_t clock_ns);
/* Its innermost frame counts as so many samples, which decides whose code is worth embedding. */
uint32_t builder_stack(struct builder *builder, const struct captured_stack *stack,
                       uint64_t samples);
/* The stack that calls this frame of the last one. The index is as in its vector. */
uint32_t builder_callers_of(const struct builder *builder, size_t index);

/* Returns once the writer has the names of all frames so far. Their lines may still wait. */
void builder_flush_names(struct builder *builder);
/* Writes all names, lines and code. No frame may follow in this segment. */
void builder_finish_names(struct builder *builder);
/* Does that if it is not done, and writes everything out. Without `end` it is incomplete. */
MUST_CHECK struct error *builder_end_segment(struct builder *builder, const struct end_record *end);
/* After one was ended or taken: begins the next, in another file or further on in the same. */
void builder_begin_segment(struct builder *builder, int fd, const char *name);
/* Counts from 1. */
uint32_t builder_segment(const struct builder *builder);

/*
 * Writing lines and code takes long. So the present segment can be taken as it is, and ended on any
 * thread while the next is being built. It borrows the builder's files.
 */
struct open_segment;
struct open_segment *builder_take_segment(struct builder *builder);
/* As builder_end_segment(), but after a failure it spends no time on names. */
MUST_CHECK struct error *open_segment_end(struct open_segment *segment,
                                          const struct end_record *end);
struct writer *open_segment_writer(const struct open_segment *segment);
uint64_t open_segment_bytes(const struct open_segment *segment);
void open_segment_destroy(struct open_segment *segment);

/* Before any id is given: the ids of each segment are remembered until builder_forget_past(). */
void builder_keep_history(struct builder *builder);
/* Those of the present segment. */
const struct segment_history *builder_history(const struct builder *builder);
/* How many that is. */
size_t builder_history_count(const struct builder *builder);
/* The id, in this segment, of a stack of the one before. */
uint32_t builder_carry_stack(struct builder *builder, uint32_t stack);
/* A thread of the segment before; or NULL. */
const struct thread_record *builder_past_thread(const struct builder *builder, uint32_t thread);
void builder_forget_past(struct builder *builder);
