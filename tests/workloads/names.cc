// C++ functions whose names are hard to get right. Each burns the same time.
#include "tests/workloads/burn.h"

#include <functional>
#include <map>
#include <string>
#include <utility>

#define SHARE_MS 25

namespace shapes
{
template <typename Key, typename Callback> struct Table {
    NOINLINE void visit(const std::pair<Key, long> &) const
    {
        BURN_MS(SHARE_MS);
    }
};

NOINLINE void area(int)
{
    BURN_MS(SHARE_MS);
}

NOINLINE void area(double)
{
    BURN_MS(SHARE_MS);
}

namespace
{
struct Point {
    // Only ever inlined, so gcc gives it no mangled name anywhere.
    __attribute__((always_inline)) void move(const Point &, unsigned long, const char *) const
    {
        BURN_MS(SHARE_MS);
    }
};
} // namespace

// Inlined once, and called once through a pointer.
ALWAYS_INLINE void both(const std::map<int, std::string> *)
{
    BURN_MS(SHARE_MS);
}
} // namespace shapes

NOINLINE int operator""_x(unsigned long long)
{
    BURN_MS(SHARE_MS);
    return 0;
}

template <long... Numbers> NOINLINE void long_name()
{
    BURN_MS(SHARE_MS);
}

template <int... Numbers> ALWAYS_INLINE void call_long_name(std::integer_sequence<int, Numbers...>)
{
    long_name<(1000000000000000000 + Numbers)...>();
}

int main()
{
    shapes::Table<char, std::function<void(int, int)>>().visit({});
    shapes::area(1);
    shapes::area(1.0);
    shapes::Point().move({}, 1, "");
    shapes::both(nullptr);
    void (*volatile pointer)(const std::map<int, std::string> *) = shapes::both;
    pointer(nullptr);
    [](int) NOINLINE { BURN_MS(SHARE_MS); }(1);
    call_long_name(std::make_integer_sequence<int, 800>());
    return 1_x;
}
