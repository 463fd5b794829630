/*
 * Go's runtime changes stacks to collect garbage, schedule and call the vdso, which puts the
 * callers out of the copy. But Go keeps frame pointers, and the kernel's chain follows those.
 */
#pragma once

#include "common/builder/builder.h"
#include "common/stacks/rewriter.h"
#include "common/symbols/elf_file.h"

struct rewriter go_stacks_create(const struct builder *builder);
