#include "tests/unit/support/unit.h"

#include "common/base/lost_pages.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Three pages of ones, of which the file then loses the last two. */
static const uint8_t *map_and_truncate(size_t page_bytes)
{
    const int fd = memfd_create("truncated", MFD_CLOEXEC);
    assert_int_equal(ftruncate(fd, (off_t)(3 * page_bytes)), 0);
    uint8_t *pages = mmap(NULL, 3 * page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert_true(pages != MAP_FAILED);
    memset(pages, 1, 3 * page_bytes);
    assert_int_equal(ftruncate(fd, (off_t)page_bytes), 0);
    close(fd);
    return pages;
}

static bool reading_kills(const volatile uint8_t *byte)
{
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        _exit(*byte);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS;
}

TEST(a_lost_page_reads_as_zeros_only_where_and_while_it_is_covered)
{
    const size_t page_bytes = (size_t)getpagesize();
    const uint8_t *pages = map_and_truncate(page_bytes);
    assert_true(lost_pages_cover(pages, 2 * page_bytes));
    assert_false(reading_kills(&pages[page_bytes]));
    assert_true(reading_kills(&pages[2 * page_bytes]));
    lost_pages_uncover(pages);
    assert_true(reading_kills(&pages[page_bytes]));

    assert_true(lost_pages_cover(pages, 2 * page_bytes));
    assert_int_equal(pages[page_bytes - 1], 1);
    assert_int_equal(pages[page_bytes], 0);
    lost_pages_uncover(pages);
}

TEST(a_full_table_refuses_until_a_range_is_uncovered)
{
    static char bytes[10000];
    size_t count = 0;
    while (count < sizeof(bytes) && lost_pages_cover(&bytes[count], 1))
        count++;
    assert_in_range(count, 100, sizeof(bytes) - 1);
    lost_pages_uncover(&bytes[7]);
    assert_true(lost_pages_cover(&bytes[7], 1));
    while (count--)
        lost_pages_uncover(&bytes[count]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lost_page_reads_as_zeros_only_where_and_while_it_is_covered),
        cmocka_unit_test(a_full_table_refuses_until_a_range_is_uncovered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
