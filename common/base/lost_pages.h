/*
 * The tools' one SIGBUS handler. Reading a mapped file beyond its end raises that signal, and a
 * target's binary may be truncated at any moment, as `cp` does when it installs a new one. Our own
 * code copies what it reads, and gets an error. But debug sections of gigabytes are too large to
 * copy, and libdw reads them in place, where nothing but a handler can keep us alive.
 *
 * Within a covered range a lost page is replaced by zeros, which libdw takes for damaged DWARF. Any
 * other SIGBUS ends the program as usual. A thread that reads such a range must not block SIGBUS.
 */
#pragma once

#include "common/base/macros.h"

/* Installs the handler. False if too many ranges are covered. Any thread may call these. */
MUST_CHECK bool lost_pages_cover(const void *start, size_t size);
/* Before the range is unmapped. */
void lost_pages_uncover(const void *start);
