/* Names for addresses in the modules' global variables. A module's symbols are read at first need.
 */
#pragma once

#include "record/stacks/tracker.h"

struct global_names;

struct global_names *global_names_create(struct tracker *tracker);
void global_names_destroy(struct global_names *names);

/*
 * "symbol", "symbol+0x8", or "module+0x4040" where the symbol was stripped, for the caller to free.
 * NULL if the module has no file.
 */
char *global_name(struct global_names *names, struct code_place place);
