/*
 * jemalloc's and tcmalloc's own functions, such as mallocx() and tc_free(). Programs tell which
 * allocator they have by whether those names exist, so the wrappers are not exported.
 */
#pragma once

/* Has the modules that are loaded by now call the wrappers. */
void extensions_wrap(void);
