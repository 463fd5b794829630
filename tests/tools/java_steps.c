/*
 * Prints a Java thread's stack at one instruction after another, so that no step of a prologue, an
 * adapter or a stub is left to chance. Each line is a folded stack, and then the address.
 *
 *     java_steps PID TID STEPS [SNAPSHOT] <EXPORTS    steps a thread; EXPORTS is `nm -D libjvm.so`
 *     java_steps [CLAIMED_JDK] <SNAPSHOT              replays what that saved
 */
#include "common/base/file.h"
#include "common/base/text.h"
#include "record/java/hotspot/threads.h"
#include "tests/unit/support/jvm_snapshot.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define STACK_BYTES 4096
#define INPUT_LIMIT_BYTES (64 * MIB)

struct stepping {
    struct jvm_snapshot snapshot;
    struct hotspot vm;
    struct code_cache cache;
    struct java_walk_result walked;
    struct buffer moments;
    struct id_map saved; /* addresses */
};

static void print_stack(struct stepping *stepping, const struct registers *registers,
                        struct bytes stack)
{
    const struct java_walk_input input = walk_of_moment(&stepping->cache, registers, stack);
    const struct java_walk_result *walked = &stepping->walked;
    code_cache_begin(&stepping->cache, 0, 0);
    java_walk(&input, &stepping->walked);
    printf("%s", walked->end != WALK_ROOT ? "[truncated]"
                 : walked->searched       ? "[searched]"
                                          : "[root]");
    for (size_t i = walked->frames.count; i-- > 0;) {
        const struct frame_symbol *symbol = &walked->frames.items[i].frame->symbol;
        for (size_t level = symbol->levels.count; level-- > 0;)
            printf(";%s:%" PRIu32, symbol->levels.items[level].function,
                   symbol->levels.items[level].line);
    }
    printf(" 0x%" PRIx64 "\n", registers->pc);
}

static struct error *open_vm(struct stepping *stepping, const struct target_memory *memory)
{
    hotspot_deinit(&stepping->vm);
    stepping->cache.methods.vm = &stepping->vm;
    return hotspot_init(&stepping->vm, memory, stepping->snapshot.arch, stepping->snapshot.exports);
}

static struct error *replay(struct stepping *stepping, struct bytes file, const char *claimed_jdk)
{
    struct jvm_snapshot *snapshot = &stepping->snapshot;
    jvm_snapshot_load(snapshot, file);
    TRY(open_vm(stepping, &snapshot->memory));
    if (claimed_jdk) {
        const struct vm_field version =
            vm_tables_find(&stepping->vm.tables, "Abstract_VM_Version::_vm_major_version");
        *jvm_snapshot_byte(snapshot, version.place) = (uint8_t)strtoul(claimed_jdk, NULL, 10);
        TRY(open_vm(stepping, &snapshot->memory));
    }
    struct registers registers;
    for (struct bytes stack; jvm_snapshot_next(snapshot, &registers, &stack);)
        print_stack(stepping, &registers, stack);
    return NULL;
}

/* The number at the start of the first line that has the word. */
static uint64_t number_of_line_with(const char *text, const char *word)
{
    const char *at = text ? strstr(text, word) : NULL;
    while (at && at > text && at[-1] != '\n')
        at--;
    return at ? strtoull(at, NULL, 16) : 0;
}

static void find_exports(struct jvm_snapshot *snapshot, uint32_t pid, const char *symbols)
{
    AUTO_FREE char *maps = file_read_text("/proc/%" PRIu32 "/maps", pid);
    for (size_t i = 0; i < VM_EXPORT_COUNT; i++) {
        AUTO_FREE char *word = string_format(" %s@", vm_export_names[i]);
        snapshot->exports[i] =
            number_of_line_with(maps, "/libjvm.so") + number_of_line_with(symbols, word);
    }
}

static struct registers registers_of(pid_t tid)
{
    struct user_regs_struct all = {0};
    ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){&all, sizeof(all)});
#ifdef __x86_64__
    return (struct registers){all.rip,
                              {all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi, all.rbp,
                               all.rsp, all.r8, all.r9, all.r10, all.r11, all.r12, all.r13}};
#else
    struct registers registers = {all.pc, {[31] = all.sp}};
    memcpy(registers.values, all.regs, sizeof(all.regs));
    return registers;
#endif
}

/* Each address is saved once for each depth of the stack. False in native code. */
static bool look(struct stepping *stepping, const struct target_memory *live, pid_t tid)
{
    const struct registers registers = registers_of(tid);
    const uint64_t stack_pointer = registers.values[HOST_ARCH->stack_pointer];
    const uint32_t fresh = (uint32_t)stepping->saved.count + 1;
    if (!vm_code_heap(&stepping->vm, registers.pc))
        return false;
    if (id_map_intern(&stepping->saved, registers.pc ^ hash_number(stack_pointer), fresh) != fresh)
        return true;
    uint8_t stack[STACK_BYTES];
    size_t size = live->read(live->context, stack_pointer, stack, sizeof(stack));
    print_stack(stepping, &registers, (struct bytes){stack, size});
    if (stepping->walked.end == WALK_ROOT)
        size = MIN(size, stepping->walked.native_caller.stack_pointer - stack_pointer);
    buffer_append(&stepping->moments, &registers.pc, sizeof(registers.pc));
    buffer_append(&stepping->moments, registers.values, sizeof(registers.values));
    buffer_append_varint(&stepping->moments, size);
    buffer_append(&stepping->moments, stack, size);
    return true;
}

/* Only steps in generated code count. The JVM's own signals, as for a null pointer, are passed on.
 */
static struct error *step(struct stepping *stepping, const struct target_memory *live, pid_t tid,
                          uint64_t count)
{
    if (ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0))
        return error_failed("cannot trace thread %d", tid);
    for (int status; waitpid(tid, &status, __WALL) == tid && WIFSTOPPED(status);) {
        const long signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
        count -= look(stepping, live, tid);
        ptrace(count ? PTRACE_SINGLESTEP : PTRACE_DETACH, tid, 0, signal);
        if (!count)
            return NULL;
    }
    return error_failed("thread %d has gone", tid);
}

static struct error *save(const struct stepping *stepping, const char *path)
{
    const struct jvm_snapshot *snapshot = &stepping->snapshot;
    const uint32_t count = (uint32_t)snapshot->lines.count;
    FILE *file = fopen(path, "we");
    if (!file)
        return error_failed("cannot write %s", path);
    fputc(snapshot->arch == &arch_aarch64, file);
    fwrite(snapshot->exports, sizeof(snapshot->exports), 1, file);
    fwrite(&count, sizeof(count), 1, file);
    fwrite(snapshot->lines.items, sizeof(struct snapshot_line), count, file);
    fwrite(stepping->moments.data, 1, stepping->moments.size, file);
    return fclose(file) ? error_failed("cannot write %s", path) : NULL;
}

static struct error *record(struct stepping *stepping, char **arguments, const char *symbols)
{
    const uint32_t pid = (uint32_t)strtoul(arguments[0], NULL, 10);
    CLEANUP(live_memory_deinit) struct live_memory live;
    TRY(live_memory_init(&live, pid));
    struct jvm_snapshot *snapshot = &stepping->snapshot;
    *snapshot = (struct jvm_snapshot){{snapshot, jvm_snapshot_read}, &live.memory, HOST_ARCH};
    find_exports(snapshot, pid, symbols);
    TRY(open_vm(stepping, arguments[3] ? &snapshot->memory : &live.memory));
    TRY(step(stepping, &live.memory, (pid_t)strtol(arguments[1], NULL, 10),
             strtoull(arguments[2], NULL, 10)));
    /* For the fuzzer, it also takes in what thread names are read from. */
    CLEANUP(java_threads_deinit) struct java_threads threads = {&stepping->vm};
    AUTO_BUFFER struct buffer name = {0};
    java_threads_append_name(&threads, (uint32_t)strtoul(arguments[1], NULL, 10), &name);
    return arguments[3] ? save(stepping, arguments[3]) : NULL;
}

int main(int argc, char **argv)
{
    struct stepping stepping = {0};
    AUTO_BUFFER struct buffer input = {0};
    AUTO_ERROR struct error *error = fd_read_all(0, "standard input", INPUT_LIMIT_BYTES, &input);
    if (!error)
        error = argc > 3 ? record(&stepping, argv + 1, buffer_string(&input))
                         : replay(&stepping, buffer_bytes(&input), argv[1]);
    if (error)
        fprintf(stderr, "java_steps: %s\n", error->message);
    id_map_deinit(&stepping.saved);
    buffer_deinit(&stepping.moments);
    vector_deinit(&stepping.walked.frames);
    code_cache_deinit(&stepping.cache);
    hotspot_deinit(&stepping.vm);
    jvm_snapshot_deinit(&stepping.snapshot);
    return error != NULL;
}
