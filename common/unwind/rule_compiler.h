/* Turns libdw's description of a frame into a compact rule. */
#pragma once

#include "common/base/interner.h"
#include "common/unwind/rule.h"

#include <elfutils/libdw.h>

/* The rule lives in `store`. NULL if the table has nothing usable for the address. */
const struct unwind_rule *rule_compile(Dwarf_CFI *table, uint64_t address, const struct arch *arch,
                                       struct interner *store);
