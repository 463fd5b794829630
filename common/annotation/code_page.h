/* A listing's instructions on a terminal. */
#pragma once

#include "common/annotation/page.h"

/* Source text, if it was read, stands beside the instructions on a wide terminal, else between
 * them. */
void code_page_print(struct page page);
