/* The locks view's document as text. */
#pragma once

#include "common/view/view.h"

void locks_print(const struct document *document, struct output *output);
