/* The page's own files, built into the program. */
#pragma once

#include "common/base/buffer.h"

/* Appends page.html with its style, its script and these pieces of markup in their places. */
void assets_append_page(struct buffer *html, struct bytes title, struct bytes data,
                        struct bytes templates);
