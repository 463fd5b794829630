/* A function through which a program does all its waiting says nothing. Its callers do. */
#pragma once

#include "common/locks/habits.h"

/* Moves the sites of judged habits outwards to where their stacks part, in the finder too. */
void step_over_wrappers(struct habits *habits, struct site_finder *sites);
