/* What a function's row is called, given all the symbols at its address. */
#pragma once

#include "common/symbols/symbol_table.h"

/*
 * For the caller to free. Where a linker or compiler has folded functions with the same code into
 * one, nothing tells which was called, so the name stands for all of them: "count | weigh".
 */
NEVER_NULL char *symbol_name(const struct symbol_table *table, const struct symbol *symbol);
/* That of this symbol alone. */
NEVER_NULL char *symbol_own_name(const struct symbol_table *table, const struct symbol *symbol);
