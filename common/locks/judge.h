/* Gives each habit the role that its evidence allows. A wrong role is worse than none. */
#pragma once

#include "common/locks/habits.h"

/* Sets their evidence and sites. */
void judge_habits(struct habits *habits, struct lock_catalog *catalog);
