/* What the private copy of libgcc's unwinder wants of a new glibc. None of it is exported. */
#pragma once

/* For runtime_look_up(). Until then, unwinding takes the loader's lock. */
void unwinder_look_up(void);
