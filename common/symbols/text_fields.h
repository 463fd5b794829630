/* Lines and blank-separated fields of text that need not end with a NUL. Each steps over one. */
#pragma once

#include "common/base/bytes.h"

/* False, with the text left as it is, if no whole line remains. The line has no CR or LF. */
bool next_line(struct bytes *text, struct bytes *line);
/* Also steps over the blanks on both sides. Empty at the end. */
struct bytes next_field(struct bytes *line);
/* With or without "0x". */
bool field_as_hex(struct bytes field, uint64_t *number);
