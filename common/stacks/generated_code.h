/*
 * What a process's mappings tell of the code that it generates: which runtime makes it, and where
 * that logs it. An address that the log shows to be used again gets a new frame, and the namer
 * learns when each frame was seen. It names them later, as runtimes write their logs late.
 */
#pragma once

#include "common/stacks/code_finder.h"
#include "common/stacks/rewriter.h"

struct process;
struct tracker;
struct dump_follower;

void dump_follower_destroy(struct dump_follower *follower);

/* For each mapping that a process makes or is found to have. */
void generated_code_on_mapping(struct tracker *tracker, struct process *process,
                               const struct mapping_event *event, uint32_t module);
/* For a finished draft of a process that has a follower. */
void generated_code_date_frames(struct stack_draft *draft);
