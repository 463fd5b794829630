/* Exports what a version of CPython does, with structures that lead nowhere and in circles. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#ifndef VERSION
#define VERSION 0x030b00f0
#endif
#define WORD_COUNT 4096
#define CODE_BYTES_IN_3_11 184

/* NOLINTBEGIN(bugprone-reserved-identifier) */
const uint64_t Py_Version = VERSION;
uint64_t PyCode_Type[64] = {[4] = CODE_BYTES_IN_3_11};
void *_PyRuntime[WORD_COUNT];

void _PyEval_EvalFrameDefault(void);
__attribute__((noinline)) void _PyEval_EvalFrameDefault(void)
{
    while (clock() < CLOCKS_PER_SEC / 4)
        for (size_t i = 0; i < WORD_COUNT; i++)
            _PyRuntime[i] = &_PyRuntime[(size_t)random() % (WORD_COUNT / 2)];
}

void PyEval_EvalCode(void);
void PyEval_EvalCode(void)
{
}
/* NOLINTEND(bugprone-reserved-identifier) */

int main(void)
{
    _PyEval_EvalFrameDefault();
    return 0;
}
