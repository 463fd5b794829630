/* The views of one function's text. kannotate prints them, and the terminal browser shows them. */
#pragma once

#include "common/view/view.h"

extern const struct view listing_view, source_view, asm_view;
