/* The views of kannotate. */
#pragma once

#include "common/annotation/views.h"

extern const struct view blocks_view, cfg_view, callgraph_view, waitgraph_view;
