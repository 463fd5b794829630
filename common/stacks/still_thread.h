/*
 * Unwinds a blocked thread of which /proc gives only the pc and the stack pointer. Stopping it for
 * the other registers would end an epoll_wait with EINTR, so its frame pointer is worked out.
 */
#pragma once

#include "common/stacks/process_code.h"

/* As walk_stack() with the tracker's input and frames. */
enum walk_end walk_still_thread(struct process_code *code);
