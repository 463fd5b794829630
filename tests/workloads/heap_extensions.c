/* Mixes malloc() and free() with jemalloc's own functions, or with -DTCMALLOC with tcmalloc's. */
#include <stdlib.h>

#ifdef TCMALLOC
void *tc_malloc(size_t size);
void *tc_realloc(void *block, size_t size);
void tc_free_sized(void *block, size_t size);
#define OWN_ALLOCATE(size) tc_malloc(size)
#define OWN_MOVE(block, size) tc_realloc(block, size)
#define OWN_FREE(block, size) tc_free_sized(block, size)
#else
void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
void sdallocx(void *block, size_t size, int flags);
#define OWN_ALLOCATE(size) mallocx(size, 0)
#define OWN_MOVE(block, size) rallocx(block, size, 0)
#define OWN_FREE(block, size) sdallocx(block, size, 0)
#endif

#define COUNT 100
#define SCENE static __attribute__((noinline)) void

static void *volatile blocks[COUNT];
static void *volatile *volatile holder;

SCENE mix_freed_by_own(void)
{
    for (size_t i = 0; i < COUNT; i++)
        blocks[i] = malloc(1000);
    for (size_t i = 0; i < COUNT; i++) {
        OWN_FREE(blocks[i], 1000);
        blocks[i] = NULL;
    }
}

SCENE mix_freed_plainly(void)
{
    for (size_t i = 0; i < COUNT; i++)
        free(OWN_MOVE(OWN_ALLOCATE(200), 3000));
}

SCENE mix_held_by_own(void)
{
    holder = OWN_ALLOCATE(64);
    holder[0] = malloc(500);
}

SCENE mix_lost(void)
{
    for (size_t i = 0; i < COUNT; i++)
        blocks[0] = OWN_ALLOCATE(7000);
}

int main(void)
{
    mix_freed_by_own();
    mix_freed_plainly();
    mix_held_by_own();
    mix_lost();
}
