#include "record/locks/trace/spin.h"

#include "common/unwind/arch.h"

#define PAUSE_REACH_BYTES 18
#define WINDOW_WORDS (SPIN_WINDOW_BYTES / 4)
#define SAMPLED_WORD (SPIN_WINDOW_BEFORE / 4)

/* `pause` is so slow that nearly all of a loop's samples fall just after it. */
struct spin_loop spin_loop_x86_64(const uint8_t code[SPIN_WINDOW_BYTES])
{
    static const uint8_t pause[] = {0xf3, 0x90};
    const bool found = memmem(code + SPIN_WINDOW_BEFORE - PAUSE_REACH_BYTES,
                              PAUSE_REACH_BYTES + sizeof(pause), pause, sizeof(pause)) != NULL;
    return (struct spin_loop){found, arch_x86_64.first_argument};
}

/* In words; 0 if it is not b.cond, cbz, cbnz, tbz or tbnz. */
static int32_t conditional_branch_distance(uint32_t word)
{
    if ((word & 0xff000010) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
        return (int32_t)((word >> 5 & 0x7ffff) ^ 0x40000) - 0x40000;
    if ((word & 0x7e000000) == 0x36000000)
        return (int32_t)((word >> 5 & 0x3fff) ^ 0x2000) - 0x2000;
    return 0;
}

/* ldr without an offset, ldar, ldxr or ldaxr, of any width, that keeps its base register. */
static bool is_polling_load(uint32_t word)
{
    return ((word & 0x3ffffc00) == 0x39400000 || (word & 0x3f7f7c00) == 0x085f7c00) &&
           (word & 31) != (word >> 5 & 31);
}

static bool is_relaxing(uint32_t word)
{
    return word == 0xd503203f /* yield */ || word == 0xd503205f /* wfe */ ||
           word == 0xd5033fdf /* isb */;
}

static bool is_test(uint32_t word)
{
    return (word & 0x3d00001f) == 0x3100001f /* cmp, cmn with a constant */ ||
           (word & 0x7f20001f) == 0x6b00001f /* cmp */ || conditional_branch_distance(word) != 0;
}

/* glibc's loop has no hint in it: it is known by doing nothing but load one word and test it. */
static struct spin_loop examine_loop(const uint32_t *words, size_t count)
{
    struct spin_loop loop = {0};
    bool loads = false, works = false;
    for (size_t i = 0; i < count; i++) {
        if (is_polling_load(words[i])) {
            loads = true;
            loop.lock_register = words[i] >> 5 & 31;
        } else if (is_relaxing(words[i])) {
            loop.found = true;
        } else if (!is_test(words[i])) {
            works = true;
        }
    }
    loop.found |= loads && !works;
    return loop;
}

struct spin_loop spin_loop_aarch64(const uint8_t code[SPIN_WINDOW_BYTES])
{
    uint32_t words[WINDOW_WORDS];
    memcpy(words, code, sizeof(words));
    for (int32_t end = SAMPLED_WORD; end < WINDOW_WORDS; end++) {
        const int32_t start = end + conditional_branch_distance(words[end]);
        if (start < 0 || start > SAMPLED_WORD || start == end)
            continue;
        const struct spin_loop loop = examine_loop(words + start, (size_t)(end - start));
        if (loop.found)
            return loop;
    }
    return (struct spin_loop){0};
}
