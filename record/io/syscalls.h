/* Which of this processor's system calls move or sync data, and how. */
#pragma once

#include "record/io/kernel/protocol.h"

void io_describe_syscalls(struct io_control *control);
