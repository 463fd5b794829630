#include "common/unwind/frame_table.h"

#include "common/base/text.h"
#include "common/symbols/elf_symbols.h"
#include "common/unwind/epilogue.h"
#include "common/unwind/rule_compiler.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

/* libdw gets through this much unindexed information in a few milliseconds. */
#define FOREGROUND_LIMIT_BYTES (256 * KIB)
/* Indexed information is only copied, and this much of it takes as long. */
#define FOREGROUND_COPY_LIMIT_BYTES (8 * MIB)
/* What libdw keeps for each function that it has seen. */
#define FUNCTION_COST_BYTES 112
#define UNINDEXED_COST_FACTOR 4
/* The dynamic linker's entry code calls twice within this distance. */
#define ENTRY_CODE_BYTES 96
#define SIGNAL_CODE_LIMIT_BYTES 16

struct frame_table {
    const struct elf_file *file;
    const struct arch *arch;
    size_t bytes;
    struct debug_finder finder; /* zeroed once it has been asked */
    struct elf_file *debug_file;
    struct frame_table *debug_table;
    struct symbol_table functions; /* read at first need */
    bool has_functions;

    /* These are the loader's until `loaded` is set. */
    struct elf_view view;
    Dwarf *dwarf;
    Dwarf_CFI *exception_frames, *debug_frames;

    atomic_bool loaded;
    bool has_loader;
    pthread_t loader;
};

static size_t section_bytes(const struct elf_file *file, const char *name)
{
    const struct elf_section *section = elf_file_section(file, name);
    return section ? section->size : 0;
}

static size_t debug_frame_bytes(const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section(file, ".debug_frame");
    const size_t compression_ratio = 3;
    if (!section)
        return section_bytes(file, ".zdebug_frame") * compression_ratio;
    return section->size * (section->flags & SHF_COMPRESSED ? compression_ratio : 1);
}

static size_t unindexed_bytes(const struct elf_file *file)
{
    return debug_frame_bytes(file) +
           (file->frame_index_address ? 0 : section_bytes(file, ".eh_frame"));
}

/* Without an index, libdw reads on until it finds the address, and remembers what it passed. */
static void read_through(Dwarf_CFI *frames)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (frames)
        dwarf_cfi_addrframe(frames, UINT64_MAX - 1, &frame);
}

static void *load(void *argument)
{
    struct frame_table *table = argument;
    AUTO_ERROR struct error *error = elf_view_init(&table->view, table->file, ELF_PART_FRAMES);
    if (!error) {
        table->exception_frames = dwarf_getcfi_elf(table->view.elf);
        if (debug_frame_bytes(table->file))
            table->dwarf = dwarf_begin_elf(table->view.elf, DWARF_C_READ, NULL);
        table->debug_frames = table->dwarf ? dwarf_getcfi(table->dwarf) : NULL;
        read_through(table->exception_frames);
        read_through(table->debug_frames);
    }
    atomic_store(&table->loaded, true);
    return NULL;
}

/* Signals from outside stay with the thread that expects them. */
static bool start_loader(struct frame_table *table)
{
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS); /* see lost_pages.h */
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    table->has_loader = pthread_create(&table->loader, NULL, load, table) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return table->has_loader;
}

struct frame_table *frame_table_create(const struct elf_file *file, const struct arch *arch,
                                       struct debug_finder finder)
{
    struct frame_table *table = NEW(struct frame_table);
    table->finder = finder;
    table->file = file;
    table->arch = arch;
    table->bytes = section_bytes(file, ".eh_frame") + section_bytes(file, ".eh_frame_hdr") +
                   unindexed_bytes(file) * UNINDEXED_COST_FACTOR;
    const bool is_quick = unindexed_bytes(file) <= FOREGROUND_LIMIT_BYTES &&
                          table->bytes <= FOREGROUND_COPY_LIMIT_BYTES;
    if (!string_equal(file->arch, arch->name) || !file->is_64_bit)
        atomic_store(&table->loaded, true);
    else if (is_quick || !start_loader(table))
        load(table);
    return table;
}

void frame_table_wait(struct frame_table *table)
{
    if (table->has_loader)
        pthread_join(table->loader, NULL);
    table->has_loader = false;
}

void frame_table_destroy(struct frame_table *table)
{
    if (!table)
        return;
    frame_table_wait(table);
    frame_table_destroy(table->debug_table);
    elf_file_destroy(table->debug_file);
    symbol_table_deinit(&table->functions);
    if (table->exception_frames)
        dwarf_cfi_end(table->exception_frames);
    dwarf_end(table->dwarf);
    elf_view_deinit(&table->view);
    free(table);
}

/* Whether the address is the code's first or last instruction, or the byte before the code. */
static bool is_signal_return(const struct frame_table *table, uint64_t address)
{
    const struct bytes code = table->arch->signal_return_code;
    uint8_t window[2 * SIGNAL_CODE_LIMIT_BYTES];
    const size_t size = 2 * code.size;
    return elf_file_read(table->file, address + 1 - code.size, window, size) &&
           memmem(window, size, code.data, code.size);
}

static enum rule_kind kind_without_description(const struct frame_table *table, uint64_t address)
{
    if (table->file->entry && address - table->file->entry < ENTRY_CODE_BYTES)
        return RULE_ROOT;
    return is_signal_return(table, address) ? RULE_SIGNAL_RETURN : RULE_UNDESCRIBED;
}

static const struct unwind_rule *described_rule(const struct frame_table *table, uint64_t address,
                                                struct interner *store)
{
    if (!table)
        return NULL;
    return rule_compile(table->exception_frames, address, table->arch, store)
           ?: rule_compile(table->debug_frames, address, table->arch, store)
           ?: described_rule(table->debug_table, address, store);
}

/* A function may end with a system call that never returns. What follows is not its code. */
static bool follows_last_system_call(const struct frame_table *table, uint64_t address,
                                     struct interner *store)
{
    const struct bytes call = table->arch->system_call_code;
    uint8_t code[CALL_WINDOW_BYTES];
    return elf_file_read(table->file, address - call.size, code, call.size) &&
           memcmp(code, call.data, call.size) == 0 && described_rule(table, address - 1, store);
}

/* Go changes stacks in ways that its code does not show. */
static const struct unwind_rule *rule_without_description(const struct frame_table *table,
                                                          uint64_t address, struct interner *store)
{
    const enum rule_kind kind = kind_without_description(table, address);
    const bool readable = kind == RULE_UNDESCRIBED && !file_is_go(table->file) &&
                          !follows_last_system_call(table, address, store);
    const struct unwind_rule *rule =
        readable ? epilogue_rule_in_file(table->arch, table->file, address, store) : NULL;
    return rule ? rule : rule_of_kind(kind);
}

/* Stripping moves .debug_frame to the debug file. */
static void open_debug_table(struct frame_table *table)
{
    const struct debug_finder finder = table->finder;
    table->finder = (struct debug_finder){0};
    if (!finder.find || debug_frame_bytes(table->file))
        return;
    table->debug_file = finder.find(finder.context, finder.module);
    if (!table->debug_file || !debug_frame_bytes(table->debug_file))
        return;
    table->debug_table =
        frame_table_create(table->debug_file, table->arch, (struct debug_finder){0});
    table->bytes += table->debug_table->bytes;
    if (finder.waits)
        frame_table_wait(table->debug_table);
}

const struct unwind_rule *frame_table_rule(struct frame_table *table, uint64_t address,
                                           struct interner *store)
{
    if (!atomic_load(&table->loaded))
        return NULL;
    const struct unwind_rule *rule =
        rule_compile(table->exception_frames, address, table->arch, store);
    if (!rule) {
        open_debug_table(table);
        if (table->debug_table && !atomic_load(&table->debug_table->loaded))
            return NULL;
        rule = described_rule(table, address, store);
    }
    if (!rule)
        return rule_without_description(table, address, store);
    table->bytes += FUNCTION_COST_BYTES;
    /* Some aarch64 kernels describe their signal frame as a bare frame record, without the pc. */
    if (rule->interrupts && is_signal_return(table, address))
        return rule_of_kind(RULE_SIGNAL_RETURN);
    return rule;
}

struct symbol frame_table_function(struct frame_table *table, uint64_t address)
{
    if (!table->has_functions) {
        table->has_functions = true;
        frame_ranges_read(table->file, &table->functions);
        symbol_table_finish(&table->functions);
        table->bytes += symbol_table_bytes(&table->functions);
    }
    const struct symbol *function = symbol_table_at(&table->functions, address);
    return function ? *function : (struct symbol){0};
}

size_t frame_table_bytes(const struct frame_table *table)
{
    return table->bytes;
}
