/*
 * Spells a C++ function's name from its debug information, as the demangler would from its symbol.
 * gcc gives no linkage name to static functions, lambdas or anything in an anonymous namespace.
 */
#pragma once

#include "common/base/buffer.h"

#include <elfutils/libdw.h>

void dwarf_spell_function(Dwarf_Die *function, struct buffer *name);
/* A string attribute, of the DIE or of what it completes; or NULL. */
const char *die_string(Dwarf_Die *die, uint32_t attribute);
/* The mangled name that the DIE gives; or NULL. */
const char *die_mangled_name(Dwarf_Die *die);
