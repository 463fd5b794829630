/* Stands in for programs.c in a build without libbpf or clang. Nothing can be created. */
#include "record/locks/kernel/programs.h"

#include <stdlib.h>

struct error *programs_create(struct programs **programs)
{
    *programs = NULL;
    return error_failed("this krecord was built without BPF. Build it with clang and libbpf 1.0 "
                        "or later installed");
}

void programs_destroy(UNUSED struct programs *programs)
{
}

struct error *programs_set_output(UNUSED struct programs *programs, UNUSED bool stacks,
                                  UNUSED uint32_t cpu, UNUSED int fd)
{
    abort();
}

struct error *programs_choose_process(UNUSED struct programs *programs, UNUSED uint32_t pid)
{
    abort();
}

struct error *programs_set_scope(UNUSED struct programs *programs, UNUSED enum kernel_scope scope,
                                 UNUSED uint64_t cgroup_id)
{
    abort();
}

void programs_forget_paths(UNUSED struct programs *programs)
{
    abort();
}

struct error *programs_take_census(UNUSED struct programs *programs,
                                   UNUSED kernel_event_visitor *visit, UNUSED void *context)
{
    abort();
}
