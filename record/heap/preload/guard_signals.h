/*
 * Keeps our SIGSEGV handler first, and the signal unblocked, whatever the program asks for. The
 * program reads back its own handler, which gets every signal that is not our doing.
 */
#pragma once

#include "common/base/macros.h"

bool guard_signals_take_over(void);
