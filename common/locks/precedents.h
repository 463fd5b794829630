/* A path that is rarely taken has little evidence of its own, and follows the commonest like it. */
#pragma once

#include "common/locks/circumstances.h"

/* Takes habits that were each judged alone. */
void follow_precedents(const struct circumstances *circumstances);
