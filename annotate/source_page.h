/* A listing's source lines on a terminal. */
#pragma once

#include "annotate/page.h"

void source_page_print(struct page page);
