// Two threads that meet at a std::mutex, and one that waits on a std::condition_variable.
#include "tests/workloads/burn.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace bank
{

std::mutex ledger_mutex;
std::mutex closing_mutex;
std::condition_variable closing;
bool closed;

NOINLINE void deposit()
{
    std::lock_guard<std::mutex> guard(ledger_mutex); /* deposit waits */
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

NOINLINE void withdraw()
{
    std::lock_guard<std::mutex> guard(ledger_mutex); /* withdraw waits */
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

NOINLINE void guard_door()
{
    std::unique_lock<std::mutex> lock(closing_mutex);
    closing.wait(lock, [] { return closed; }); /* guard_door waits */
}

// Both come from one call, so that their stacks differ in one frame only.
NOINLINE void serve(int first)
{
    for (int i = first; i < first + 12; i++) {
        (i % 2 ? deposit : withdraw)();
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
}

} // namespace bank

int main()
{
    std::thread door(bank::guard_door), one(bank::serve, 0), other(bank::serve, 1);
    one.join();
    other.join();
    {
        std::lock_guard<std::mutex> guard(bank::closing_mutex);
        bank::closed = true;
    }
    bank::closing.notify_all();
    door.join();
}
