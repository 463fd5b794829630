/* The short list that opens a listing. */
#pragma once

#include "common/annotation/page.h"

/* Prints nothing if no line is known. A limit of SIZE_MAX takes the usual few. */
void hot_lines_print(struct page page, size_t limit);
