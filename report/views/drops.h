/* What the summary asks of the drops view. */
#pragma once

#include "common/render/document.h"

/* Whether its document counts anything but harmless drops. */
bool drops_has_losses(const struct document *document);
