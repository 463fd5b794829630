/* What the libraries may allocate. */
#pragma once

#include <stddef.h>

#define LIBRARY_MEMORY_UNLIMITED ((size_t)-1)

/*
 * From now on, this thread's requests of more than a few hundred bytes fail once they add up to
 * this much. It is for a call into a library that checks for failure but trusts sizes in a file.
 */
void library_memory_ration(size_t bytes);
