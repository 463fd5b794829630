/*
 * Loads waits.bpf.c into the kernel. All that it makes there hangs on descriptors, so nothing stays
 * when the recorder ends, however it ends. A build without libbpf has programs_absent.c instead.
 */
#pragma once

#include "common/base/error.h"
#include "record/locks/kernel/protocol.h"

struct programs;

/* They then run, but record nobody. An error says why they cannot, and what would let them. */
MUST_CHECK struct error *programs_create(struct programs **programs);
void programs_destroy(struct programs *programs);

/* `fd` is a PERF_COUNT_SW_BPF_OUTPUT event of that CPU. */
MUST_CHECK struct error *programs_set_output(struct programs *programs, bool stacks, uint32_t cpu,
                                             int fd);
MUST_CHECK struct error *programs_choose_process(struct programs *programs, uint32_t pid);
MUST_CHECK struct error *programs_set_scope(struct programs *programs, enum kernel_scope scope,
                                            uint64_t cgroup_id);
/* Every call path gets a stack again. */
void programs_forget_paths(struct programs *programs);

/*
 * While the outputs are off: shows what each thread has not yet told, and makes it start afresh.
 * A stay that goes on has a `returned` without a time. The visitor may be NULL.
 */
typedef void kernel_event_visitor(void *context, const struct kernel_event *event);
MUST_CHECK struct error *programs_take_census(struct programs *programs,
                                              kernel_event_visitor *visit, void *context);
