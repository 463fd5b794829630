/* The views of kannotate. */
#pragma once

#include "common/view/view.h"

extern const struct view listing_view, source_view, asm_view, blocks_view, cfg_view, callgraph_view,
    waitgraph_view;
