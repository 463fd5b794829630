/* From a symbol's spelling to the name that its programmer would recognise. */
#pragma once

#include "common/base/memory.h"

#define FUNCTION_NAME_LIMIT_BYTES (256 * KIB)

/*
 * For the caller to free. C++ names keep their parameters, Rust names lose their hashes, Fortran's
 * and OCaml's their marks, and the version ("@@GLIBC_2.2.5") and the compiler's suffixes (".cold",
 * ".isra.0") go.
 */
NEVER_NULL char *demangle(const char *symbol);

/* The same with "@plt" or another ending. */
NEVER_NULL char *demangle_with_ending(const char *symbol, const char *ending);

/* How much of the symbol is left without its version and the compiler's suffixes. */
size_t symbol_stem_length(const char *symbol);
/* The same, but with the suffixes that link-time optimisation gives to tell namesakes apart. */
size_t symbol_origin_length(const char *symbol);
