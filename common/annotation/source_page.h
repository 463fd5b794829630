/* A listing's source lines on a terminal. */
#pragma once

#include "common/annotation/page.h"

void source_page_print(struct page page);
