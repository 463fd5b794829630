/*
 * Some code, such as musl's, has neither frame information nor frame pointers. A frame's size can
 * be read from the code itself, by following it to a return and adding up what it takes off the
 * stack.
 */
#pragma once

#include "common/base/interner.h"
#include "common/symbols/elf_file.h"
#include "common/unwind/rule.h"

/* Whether it needs no other file, and is neither glibc's nor Go's: musl, or a program with it. */
bool file_may_hold_musl(const struct elf_file *file);

/*
 * Pure. `position` is that of an instruction in the code, or of a call's last byte. The rule lives
 * in `store`. NULL unless the way to a return is plain, as it is not with a frame pointer.
 */
const struct unwind_rule *epilogue_rule(const struct arch *arch, struct bytes code, size_t position,
                                        struct interner *store);
/* The same, at an address of a file. */
const struct unwind_rule *epilogue_rule_in_file(const struct arch *arch,
                                                const struct elf_file *file, uint64_t address,
                                                struct interner *store);

/* From the start of an x86-64 function: how far its frame pointer lies above its stack pointer. */
bool prologue_frame_bytes(struct bytes code, uint64_t *size);
