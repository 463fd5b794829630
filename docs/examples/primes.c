/* Starts slowly, and then answers queries. See docs/tutorials/one-region.md. */
#include <krecord.h>
#include <stdbool.h>
#include <stdio.h>

#define PRIMES 5000
#define QUERIES 300000

static unsigned primes[PRIMES];

bool search_in_order(unsigned number);
bool search_by_halves(unsigned number);

__attribute__((noinline)) static void build_table(void)
{
    for (unsigned number = 2, count = 0; count < PRIMES; number++) {
        unsigned divisor = 2;
        while (number % divisor)
            divisor++;
        if (divisor == number)
            primes[count++] = number;
    }
}

bool search_in_order(unsigned number)
{
    unsigned at = 0;
    while (at < PRIMES - 1 && primes[at] < number)
        at++;
    return primes[at] == number;
}

bool search_by_halves(unsigned number)
{
    unsigned low = 0, high = PRIMES - 1;
    while (low < high) {
        const unsigned middle = (low + high) / 2;
        if (primes[middle] < number)
            low = middle + 1;
        else
            high = middle;
    }
    return primes[low] == number;
}

int main(void)
{
    build_table();

    krecord_start();
    unsigned found = 0;
    for (unsigned query = 0; query < QUERIES; query++)
        found += search_in_order(query * 7919 % primes[PRIMES - 1]);
    krecord_stop();

    printf("%u primes found\n", found);
    return 0;
}
