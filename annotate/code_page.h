/* A listing's instructions on a terminal. */
#pragma once

#include "annotate/page.h"

/* With source, its lines stand beside the instructions on a wide terminal, else between them. */
void code_page_print(struct page page, bool with_source);
