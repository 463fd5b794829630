/* The symbols of languages that spell their names out, with marks of their own around them. */
#pragma once

#include "common/base/buffer.h"

/* Appends the name as its programmer writes it: Fortran's "solver::step", OCaml's "List.map". */
bool dialect_demangle(const char *symbol, struct buffer *name);

/*
 * Outside a module, Fortran's "dgemm_" and "inner.0" look like any C symbol. In a binary that has
 * Fortran, this is how much of such a name its programmer wrote.
 */
size_t fortran_name_length(const char *name);
/* Whether a symbol shows that: a source file's name, or a function of the runtime. */
bool symbol_betrays_fortran(const char *symbol, bool is_file);
