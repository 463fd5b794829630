/* What the other collectors may ask of the one for Java. */
#pragma once

#include "record/java/jvms.h"
#include "record/session/session.h"

/* From `create` on, for a collector that is listed after it. NULL with --runtimes none. */
struct jvms *session_jvms(struct session *session);
