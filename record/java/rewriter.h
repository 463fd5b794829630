/* Puts Java's frames in the place of a JVM's generated code, and gives its threads their names. */
#pragma once

#include "record/java/jvms.h"
#include "record/session/session.h"

/* Both must last as long as stacks are taken. The session hears of what cannot be named. */
struct rewriter java_rewriter_create(struct session *session, struct jvms *jvms);
