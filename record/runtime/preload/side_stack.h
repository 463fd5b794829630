/*
 * A stack of the library's own. The unwinder needs kilobytes, which the caller of a wrapper may not
 * have left: it may be in a signal handler, a coroutine or a small thread.
 */
#pragma once

/* NULL if there is no room. It stays mapped. */
void *side_stack_create(void);

/*
 * Unwinding from the function leads on into the caller's stack. Signals wait meanwhile: a handler
 * might overflow this stack, take it for the thread's own as a garbage collector does, or be put
 * on top of the signal stack that the caller is still using.
 */
void side_stack_run(void *stack, void (*function)(void *argument), void *argument);
/* For any thread, on a larger one that is mapped meanwhile; or in place if there is no room. */
void side_stack_run_once(void (*function)(void *argument), void *argument);
