/* Function names short enough for a screen or a box. Data always gets the whole name. */
#pragma once

#include "common/base/buffer.h"

/*
 * Appends the name, printable and at most `width` cells. Until it fits, it loses its parameters,
 * then its template arguments, then its outer scopes, then its end.
 */
void short_name_append(struct buffer *buffer, const char *name, size_t width);
/* Appends the name without return type, parameters, qualifiers and template arguments. */
void bare_name_append(struct buffer *buffer, const char *name);
