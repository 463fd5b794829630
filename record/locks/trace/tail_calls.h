/*
 * A function that ends by unlocking is compiled to jump there, and so is missing from the stack of
 * its own release. Its caller's call instruction still names it.
 */
#pragma once

#include "record/locks/trace/module_symbols.h"

/*
 * For the frame just outside the C library's: a place in the function that it called, if that is
 * one of its own module's. It is the jump to the standard function, or failing that the entry.
 */
bool tail_caller_find(struct module_symbols *symbols, struct code_place caller,
                      struct code_place *missing);
