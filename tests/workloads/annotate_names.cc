/* Functions whose names are hard to look up, to shorten and to escape. */
#include "tests/workloads/burn.h"

#include <map>
#include <string>
#include <utility>

#define SHARE_MS 25

NOINLINE void overloaded(int)
{
    BURN_MS(SHARE_MS); /* int overload */
}

NOINLINE void overloaded(double)
{
    BURN_MS(2 * SHARE_MS); /* double overload */
}

NOINLINE int operator""_x(unsigned long long)
{
    BURN_MS(SHARE_MS);
    return 0;
}

namespace geometry
{
template <typename Key, typename Function> struct Table {
    NOINLINE void lookup(const std::map<Key, std::string> &, Function *)
    {
        BURN_MS(SHARE_MS);
    }
};
} // namespace geometry

/* Its name doubles with each level, to more than 16 KiB. */
template <int levels> struct Doubled {
    using type = std::pair<typename Doubled<levels - 1>::type, typename Doubled<levels - 1>::type>;
};

template <> struct Doubled<0> {
    using type = unsigned long;
};

template <typename Type> NOINLINE void enormous(int)
{
    BURN_MS(SHARE_MS);
}

int main()
{
    overloaded(1);
    overloaded(1.0);
    geometry::Table<int, void(int, char)>().lookup({}, nullptr);
    enormous<Doubled<10>::type>(0);
    [](int) NOINLINE { BURN_MS(SHARE_MS); }(0);
    return 1_x;
}
