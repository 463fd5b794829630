/* The tracker on this very process, with the C library's backtrace() as the oracle. */
#include "tests/unit/support/unit.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/builder/stack_tree.h"
#include "common/stacks/address_map.h"
#include "common/stacks/call_chain.h"
#include "common/stacks/tasks.h"
#include "common/symbols/elf_file.h"
#include "record/live/proc_text.h"
#include "tests/unit/support/tracking.h"

#include <execinfo.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

/* Above the kernel's largest pid, so that /proc knows nothing of them. */
enum {
    PARENT = 5000000,
    CHILD,
    WORKER,
    OTHERS
};
#define CODE_START UINT64_C(0x7f0000000000)

struct fixture {
    int fd;
    struct tracking tracking;
    char directory[32];
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = NEW(struct fixture);
    *fixture = (struct fixture){open("/dev/null", O_WRONLY), .directory = "/tmp/tracker-XXXXXX"};
    tracking_init(&fixture->tracking, fixture->fd, EMBED_NAMES, CALL_GRAPH_DWARF);
    return mkdtemp(fixture->directory) ? 0 : -1;
}

static int tear_down(void **state)
{
    AUTO_FREE struct fixture *fixture = *state;
    AUTO_FREE char *program = string_format("%s/program", fixture->directory);
    builder_finish_names(fixture->tracking.builder);
    tracking_deinit(&fixture->tracking);
    close(fixture->fd);
    unlink(program);
    return rmdir(fixture->directory);
}

static struct tracker *tracker_of(void **state)
{
    return ((struct fixture *)*state)->tracking.tracker;
}

/* What a profiling signal saw. A handler has nowhere else to leave it. */
static struct {
    volatile sig_atomic_t taken;
    struct registers registers;
    uint8_t memory[60 * KIB];
    size_t memory_size;
    void *callers[256];
    int caller_count;
} snapshot;

/* By system call, which stops at the stack's end and is not the address sanitizer's business. */
static size_t copy_stack(uint64_t start)
{
    struct iovec to = {snapshot.memory, sizeof(snapshot.memory)};
    struct iovec from = {(void *)start, sizeof(snapshot.memory)};
    const long size = syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0);
    return size > 0 ? (size_t)size : 0;
}

static void take_snapshot(UNUSED int number, UNUSED siginfo_t *info, void *context)
{
    if (snapshot.taken)
        return;
    const ucontext_t *interrupted = context;
#ifdef __x86_64__
    const struct bytes words = {(const uint8_t *)interrupted->uc_mcontext.gregs, sizeof(gregset_t)};
#else
    const struct bytes words = {(const uint8_t *)interrupted->uc_mcontext.regs, 33 * WORD_BYTES};
#endif
    registers_load(&snapshot.registers, HOST_ARCH->signal_layout, words);
    snapshot.memory_size = copy_stack(snapshot.registers.values[HOST_ARCH->stack_pointer]);
    snapshot.caller_count = backtrace(snapshot.callers, ARRAY_COUNT(snapshot.callers));
    snapshot.taken = true;
}

static int compare_as_text(const void *a, const void *b)
{
    char left[32], right[32];
    snprintf(left, sizeof(left), "%g", *(const double *)a);
    snprintf(right, sizeof(right), "%g", *(const double *)b);
    return strcmp(left, right);
}

static void work_until_snapshot(void)
{
    uint64_t seed = 1;
    for (snapshot.taken = false; !snapshot.taken;) {
        double numbers[24];
        for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
            numbers[i] = (double)random_next(&seed);
        qsort(numbers, ARRAY_COUNT(numbers), sizeof(*numbers), compare_as_text);
    }
}

static struct stack_result unwind_with(struct tracker *tracker, struct raw_stack raw, uint64_t pc)
{
    const struct register_layout layout = HOST_ARCH->sample_layout;
    uint64_t words[REGISTER_LIMIT + 1];
    for (size_t i = 0; i < layout.count; i++)
        words[i] = layout.slots[i] == SLOT_PC ? pc : snapshot.registers.values[layout.slots[i]];
    raw.pid = raw.tid = (uint32_t)getpid();
    raw.registers = (struct bytes){(uint8_t *)words, layout.count * WORD_BYTES};
    return tracker_stack(tracker, &raw);
}

static struct stack_result unwind_snapshot(struct tracker *tracker, size_t memory_size)
{
    return unwind_with(tracker, (struct raw_stack){.memory = {snapshot.memory, memory_size}},
                       snapshot.registers.pc);
}

/* As IBS gives it: another address has been written over the registers' own. */
static void assert_precise_walks(struct tracker *tracker, uint32_t expected)
{
    const uint64_t own = snapshot.registers.pc, other = (uint64_t)take_snapshot;
    uint64_t chain[] = {PERF_CONTEXT_USER, own};
    struct raw_stack raw = {.ip = other,
                            .precise = true,
                            .call_chain = {(const uint8_t *)chain, sizeof(chain)},
                            .memory = {snapshot.memory, snapshot.memory_size}};
    const struct code_place *places;
    struct code_place leaf;
    assert_true(tracker_locate(tracker, (uint32_t)getpid(), other, &leaf));
    const uint32_t replaced = unwind_with(tracker, raw, other).stack;
    tracker_last_places(tracker, &places);
    assert_int_equal(places->address, leaf.address);
    assert_int_equal(replaced, unwind_with(tracker, raw, own).stack);

    /* As PEBS gives it: the registers are the event's, and the chain is of a later moment. */
    raw.ip = own;
    raw.registers_are_precise = true;
    chain[1] = other;
    assert_int_equal(unwind_with(tracker, raw, own).stack, expected);
}

/* Equal stacks have equal ids. 0 where the oracle gave up, as it does in an aarch64 PLT. */
static uint32_t stack_by_oracle(struct tracker *tracker)
{
    AUTO_VECTOR u64_vector returns = {0};
    for (int i = 0; i < snapshot.caller_count; i++) {
        const uint64_t address = (uint64_t)snapshot.callers[i];
        if (returns.count || address == snapshot.registers.pc)
            vector_push(&returns, address + !returns.count);
    }
    return returns.count < 2 ? 0
                             : tracker_stack_of_returns(tracker, (uint32_t)getpid(), returns.items,
                                                        returns.count, true);
}

TEST(stacks_agree_with_backtrace_and_short_copies_are_stitched)
{
    struct tracker *tracker = tracker_of(state);
    backtrace(snapshot.callers, 1); /* it loads a library the first time */
    snapshot.taken = true;
    sigaction(
        SIGPROF,
        &(struct sigaction){.sa_sigaction = take_snapshot, .sa_flags = SA_SIGINFO | SA_RESTART},
        NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    uint32_t stitched_count = 0;
    for (uint32_t compared = 0; compared < 200;) {
        work_until_snapshot();
        const uint32_t expected = stack_by_oracle(tracker);
        if (!expected)
            continue;
        if (compared++ == 0)
            assert_true(unwind_snapshot(tracker, WORD_BYTES).truncated);
        const struct stack_result whole = unwind_snapshot(tracker, snapshot.memory_size);
        assert_false(whole.truncated || whole.stitched);
        assert_int_equal(whole.stack, expected);
        assert_precise_walks(tracker, expected);
        const struct stack_result stitched = unwind_snapshot(tracker, 128);
        /* A sort reaches some places by two ways, and is cut there once both have been seen. */
        assert_true(stitched.stitched != stitched.truncated);
        if (stitched.stitched)
            assert_int_equal(stitched.stack, expected);
        stitched_count += stitched.stitched;
    }
    assert_in_range(stitched_count, 60, 200);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
}

TEST(a_global_is_located_in_its_module)
{
    struct tracker *tracker = tracker_of(state);
    const uint32_t pid = (uint32_t)getpid();
    struct code_place code, data;
    assert_true(tracker_locate(tracker, pid, (uint64_t)take_snapshot, &code));
    assert_true(tracker_locate(tracker, pid, (uint64_t)&snapshot.callers, &data));
    assert_int_equal(data.module, code.module);
    assert_int_equal(data.address - code.address,
                     (uint64_t)&snapshot.callers - (uint64_t)take_snapshot);
    assert_false(tracker_locate(tracker, pid, (uint64_t)__builtin_frame_address(0), &data));
}

/* Writes over the fixture's program, in place, and gives a synthetic event that maps it now. */
static struct mapping_event map_copy_of(void **state, const char *source, char **path)
{
    AUTO_BUFFER struct buffer contents = {0};
    struct stat status;
    free(*path);
    *path = string_format("%s/program", ((struct fixture *)*state)->directory);
    AUTO_CLOSE int fd = open(*path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_ok(file_read(source, GIB, &contents));
    assert_int_equal(fd_write_all(fd, contents.data, contents.size), 0);
    assert_int_equal(fstat(fd, &status), 0);
    usleep(20000); /* time stamps are as coarse as the kernel's tick */
    const struct mapping_event event = {PARENT,
                                        PARENT,
                                        CODE_START,
                                        MIB,
                                        0,
                                        major(status.st_dev),
                                        minor(status.st_dev),
                                        status.st_ino,
                                        .clock_ns = monotonic_ns(),
                                        .path = *path};
    usleep(20000);
    return event;
}

static const struct elf_file *file_at(struct tracker *tracker, uint32_t pid, uint64_t address)
{
    const struct code_place *places;
    tracker_leaf(tracker, &(struct raw_stack){pid, pid, address});
    assert_int_equal(tracker_last_places(tracker, &places), 1);
    return tracker_module_file(tracker, places->module);
}

TEST(a_file_that_changed_before_it_could_be_opened_is_not_used)
{
    struct tracker *tracker = tracker_of(state);
    AUTO_FREE char *path = NULL;
    struct mapping_event early = map_copy_of(state, "/bin/sh", &path);
    struct mapping_event late = map_copy_of(state, "/bin/ls", &path);
    early.path = path;
    tracker_on_mapping(tracker, &late);
    assert_non_null(file_at(tracker, PARENT, CODE_START));
    tracker_on_mapping(tracker, &early);
    assert_null(file_at(tracker, PARENT, CODE_START));
    late.inode++;
    tracker_on_mapping(tracker, &late);
    assert_null(file_at(tracker, PARENT, CODE_START));
}

TEST(a_foreseen_file_outlives_its_name_and_a_fifo_in_its_place_is_left_alone)
{
    struct tracker *tracker = tracker_of(state);
    AUTO_FREE char *path = NULL;
    struct mapping_event event = map_copy_of(state, "/bin/sh", &path);
    tracker_foresee_mapping(tracker, &event);
    assert_int_equal(unlink(path), 0);
    assert_int_equal(mkfifo(path, 0600), 0);
    tracker_on_mapping(tracker, &event);
    const struct elf_file *file = file_at(tracker, PARENT, CODE_START);
    assert_non_null(file);

    event.pid = event.tid = CHILD;
    tracker_on_mapping(tracker, &event);
    assert_ptr_equal(file_at(tracker, CHILD, CODE_START), file);

    struct stat fifo;
    assert_int_equal(stat(path, &fifo), 0);
    event.inode = fifo.st_ino;
    tracker_on_mapping(tracker, &event);
    assert_null(file_at(tracker, CHILD, CODE_START));
}

TEST(a_fork_inherits_mappings_and_an_exec_drops_them)
{
    struct tracker *tracker = tracker_of(state);
    AUTO_FREE char *path = NULL;
    const struct mapping_event event = map_copy_of(state, "/bin/sh", &path);
    tracker_on_name(tracker, PARENT, PARENT, "parent", true);
    tracker_on_mapping(tracker, &event);
    tracker_on_fork(tracker, CHILD, CHILD, PARENT, PARENT);
    assert_non_null(file_at(tracker, CHILD, CODE_START));

    const uint32_t thread = tracker_thread(tracker, CHILD, CHILD);
    const uint32_t space = tracker_address_space(tracker, CHILD);
    tracker_on_name(tracker, CHILD, CHILD, "renamed", false);
    assert_int_equal(tracker_thread(tracker, CHILD, CHILD), thread);
    tracker_on_name(tracker, CHILD, CHILD, "other", true);
    assert_int_not_equal(tracker_thread(tracker, CHILD, CHILD), thread);
    assert_int_not_equal(tracker_address_space(tracker, CHILD), space);
    assert_null(file_at(tracker, CHILD, CODE_START));
    assert_non_null(file_at(tracker, PARENT, CODE_START));
}

TEST(mappings_are_read_again_after_records_were_lost)
{
    struct tracker *tracker = tracker_of(state);
    const uint32_t pid = (uint32_t)getpid();
    tracker_on_name(tracker, pid, pid, "ours", true);
    assert_null(file_at(tracker, pid, (uint64_t)take_snapshot));
    tracker_on_lost(tracker);
    assert_non_null(file_at(tracker, pid, (uint64_t)take_snapshot));
}

TEST(each_process_has_its_own_generated_code)
{
    struct tracker *tracker = tracker_of(state);
    tracker_on_mapping(tracker,
                       &(struct mapping_event){PARENT, PARENT, CODE_START, MIB, .path = "//anon"});
    tracker_on_fork(tracker, CHILD, CHILD, PARENT, PARENT);
    assert_int_not_equal(tracker_leaf(tracker, &(struct raw_stack){PARENT, PARENT, CODE_START}),
                         tracker_leaf(tracker, &(struct raw_stack){CHILD, CHILD, CODE_START}));
}

static void count_thread(void *context, UNUSED uint32_t pid, UNUSED uint32_t tid)
{
    ++*(uint32_t *)context;
}

TEST(a_reused_tid_is_a_new_thread_and_a_process_outlives_its_leader)
{
    struct tracker *tracker = tracker_of(state);
    tracker_on_name(tracker, PARENT, PARENT, "parent", true);
    tracker_on_fork(tracker, PARENT, WORKER, PARENT, PARENT);
    const uint32_t space = tracker_address_space(tracker, PARENT);
    const uint32_t first = tracker_thread(tracker, PARENT, WORKER);
    tracker_on_exit(tracker, PARENT, WORKER);
    assert_int_equal(tracker_thread(tracker, PARENT, WORKER), first);
    tracker_on_fork(tracker, PARENT, WORKER, PARENT, PARENT);
    assert_int_not_equal(tracker_thread(tracker, PARENT, WORKER), first);

    tracker_on_exit(tracker, PARENT, PARENT);
    for (uint32_t pid = OTHERS; pid < OTHERS + 3 * EXITED_THREADS_KEPT; pid++) {
        tracker_on_fork(tracker, pid, pid, PARENT, WORKER);
        tracker_on_exit(tracker, pid, pid);
    }
    uint32_t alive = 0;
    tracker_each_thread(tracker, count_thread, &alive);
    assert_int_equal(alive, 1);
    assert_int_equal(tracker_address_space(tracker, PARENT), space);
}

TEST(the_stack_tree_stays_bounded_and_keeps_what_is_in_use)
{
    struct stack_tree tree = {((struct fixture *)*state)->tracking.writer, .generation_limit = 100};
    const uint32_t hot[] = {1, 2, 3};
    const uint32_t id = stack_tree_add(&tree, STACK_EMPTY, hot, 3);
    assert_int_not_equal(stack_tree_add(&tree, STACK_TRUNCATED, hot, 3), id);
    for (uint32_t frame = 10; frame < 5000; frame++) {
        stack_tree_add(&tree, STACK_EMPTY, (uint32_t[]){frame, frame}, 2);
        assert_int_equal(stack_tree_add(&tree, STACK_EMPTY, hot, 3), id);
    }
    assert_in_range(tree.young.count + tree.old.count, 100, 200);
    stack_tree_deinit(&tree);
}

TEST(the_latest_mapping_of_each_address_wins)
{
    struct address_map map = {0};
    struct mapping latest[64] = {0};
    uint64_t seed = 1;
    for (uint32_t module = 1; module < 500; module++) {
        const uint64_t start = random_next(&seed) % 50, end = start + random_next(&seed) % 14;
        const struct mapping mapping = {start, end, random_next(&seed) % 1000, module};
        address_map_insert(&map, mapping);
        for (uint64_t address = 0; address < ARRAY_COUNT(latest); address++) {
            if (mapping_holds(&mapping, address))
                latest[address] = mapping;
            const struct mapping *found = address_map_find(&map, address);
            assert_int_equal(found ? found->module : 0, latest[address].module);
            if (found)
                assert_int_equal(mapping_file_offset(found, address),
                                 mapping_file_offset(&latest[address], address));
        }
    }
    address_map_deinit(&map);
}

TEST(the_text_of_proc_is_parsed)
{
    struct mapping_event mapping = {0};
    char code[] = "7f00-8f00 r-xp 00002000 fe:1a 77    /a b\\012c (deleted)";
    char data[] = "7f00-8f00 rw-p 00002000 fe:1a 77    /a", anonymous[] = "1-2 rwxp 0 00:00 0 ";
    assert_true(proc_parse_mapping(code, &mapping));
    assert_string_equal(mapping.path, "/a b\nc (deleted)");
    assert_true(mapping.size == 0x1000 && mapping.device_minor == 0x1a && mapping.inode == 77);
    assert_false(proc_parse_mapping(data, &mapping));
    assert_true(proc_parse_mapping(anonymous, &mapping));
    assert_string_equal(mapping.path, "");

    struct proc_status status;
    assert_true(
        proc_parse_status("Name:\tx\nTgid:\t90\nUid:\t1\t2\t3\t4\nNStgid:\t90\t8\t1\n", &status));
    assert_true(status.pid == 90 && status.uid == 2 && status.inner_pid == 1);
    assert_false(proc_parse_status("Name:\tx\n", &status));
}

TEST(a_target_cannot_forge_kernel_frames)
{
    const uint64_t entries[] = {PERF_CONTEXT_KERNEL, 1, 2, PERF_CONTEXT_USER, 3,
                                PERF_CONTEXT_KERNEL, 4};
    const struct call_chain chain =
        call_chain_split((struct bytes){(const uint8_t *)entries, sizeof(entries)});
    assert_int_equal(chain_length(chain.kernel), 2);
    assert_int_equal(chain_length(chain.user), 1);
    assert_int_equal(chain_entry(chain.user, 0), 3);
}

static uint32_t stack_of_chain(struct tracker *tracker, uint64_t precise_ip,
                               const uint64_t *entries, size_t count)
{
    const struct raw_stack stack = {PARENT,
                                    PARENT,
                                    precise_ip,
                                    .in_kernel = precise_ip >> 63,
                                    .precise = precise_ip != 0,
                                    .call_chain = {(const uint8_t *)entries, count * WORD_BYTES}};
    return tracker_stack(tracker, &stack).stack;
}

TEST(a_precise_sample_ends_at_its_own_address_and_not_at_the_interrupt)
{
    struct tracker *tracker = tracker_of(state);
    tracker_on_mapping(tracker,
                       &(struct mapping_event){PARENT, PARENT, CODE_START, MIB, .path = "//anon"});
    const uint64_t kernel = UINT64_C(0xffffffff81000000), user = CODE_START;
    uint64_t chain[] = {PERF_CONTEXT_KERNEL, kernel + 8, kernel + 100,
                        PERF_CONTEXT_USER,   user + 8,   user + 100};
    const uint32_t in_kernel = stack_of_chain(tracker, kernel, chain, 6);
    const uint32_t in_user = stack_of_chain(tracker, user, chain + 3, 3);
    const uint32_t before_entry = stack_of_chain(tracker, user, chain, 6);
    const uint32_t before_return = stack_of_chain(tracker, kernel, chain + 3, 3);

    chain[1] = kernel;
    assert_int_equal(in_kernel, stack_of_chain(tracker, 0, chain, 6));
    const uint64_t returning[] = {PERF_CONTEXT_KERNEL, kernel, PERF_CONTEXT_USER, user + 8,
                                  user + 100};
    assert_int_equal(before_return, stack_of_chain(tracker, 0, returning, 5));
    chain[4] = user;
    assert_int_equal(in_user, stack_of_chain(tracker, 0, chain + 3, 3));
    assert_int_equal(before_entry, in_user);
}

#define WITH_TRACKER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_TRACKER(stacks_agree_with_backtrace_and_short_copies_are_stitched),
        WITH_TRACKER(a_global_is_located_in_its_module),
        WITH_TRACKER(a_file_that_changed_before_it_could_be_opened_is_not_used),
        WITH_TRACKER(a_foreseen_file_outlives_its_name_and_a_fifo_in_its_place_is_left_alone),
        WITH_TRACKER(a_fork_inherits_mappings_and_an_exec_drops_them),
        WITH_TRACKER(mappings_are_read_again_after_records_were_lost),
        WITH_TRACKER(each_process_has_its_own_generated_code),
        WITH_TRACKER(a_reused_tid_is_a_new_thread_and_a_process_outlives_its_leader),
        WITH_TRACKER(the_stack_tree_stays_bounded_and_keeps_what_is_in_use),
        WITH_TRACKER(a_precise_sample_ends_at_its_own_address_and_not_at_the_interrupt),
        cmocka_unit_test(the_latest_mapping_of_each_address_wins),
        cmocka_unit_test(the_text_of_proc_is_parsed),
        cmocka_unit_test(a_target_cannot_forge_kernel_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
