// An overflow of an array from new[], and a late use of an aligned object.
#include <cstdint>
#include <cstdio>

struct alignas(128) Aligned {
    int values[32];
};

int main()
{
    volatile int *volatile numbers = new int[16];
    (void)numbers[16];
    delete[] numbers;
    Aligned *volatile object = new Aligned;
    object->values[20] = 7;
    delete object;
    std::printf("%d %d\n", object->values[20], reinterpret_cast<uintptr_t>(object) % 128 == 0);
}
