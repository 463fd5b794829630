// Each form of new, from a function of its own. As a plug-in, PLUGIN names the one that allocates.
#include <cstdlib>
#include <new>
#include <string>
#include <vector>

#define APART __attribute__((noinline, noclone))

template <typename T> static inline T *used(T *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

struct plain {
    char bytes[40];
};

struct alignas(128) wide {
    char bytes[128];
};

#define FORM(name, statement)         \
    extern "C" APART void name()      \
    {                                 \
        for (int i = 0; i < 100; i++) \
            statement;                \
    }

#ifdef PLUGIN
FORM(PLUGIN, delete used(new plain))
#else
FORM(with_new, delete used(new plain))
FORM(with_array, delete[] used(new char[50]))
FORM(with_nothrow, delete used(new (std::nothrow) plain))
FORM(with_aligned, delete used(new wide))
FORM(with_vector, used(std::vector<int>(30).data()))
#endif

static void expect_failure()
{
    const size_t too_much = reinterpret_cast<size_t>(used(reinterpret_cast<char *>(1UL << 62)));
    if (used(new (std::nothrow) char[too_much]))
        abort();
    try {
        used(new char[too_much]);
        abort();
    } catch (const std::bad_alloc &) {
    }
}

#ifdef PLUGIN
extern "C" void enter_plugin()
{
    PLUGIN();
    expect_failure();
}
#else
int main()
{
    with_new(), with_array(), with_nothrow(), with_aligned(), with_vector();
    expect_failure();
}
#endif
