/* Names kernel frames, and gives loadable modules module records of their own. */
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/naming/catalog.h"
#include "common/symbols/kernel.h"
#include "common/symbols/recorded_kernel.h"

/* Far above the ids that the recorder gives its modules. */
#define KERNEL_MODULE_ID_BASE (UINT32_C(1) << 24)
#define REREAD_INTERVAL_NS (10 * NS_PER_S)
#define ANCHOR_LIMIT 256

void module_add_anchor(struct catalog *catalog, struct catalog_module *module, const char *symbol,
                       uint64_t address)
{
    if (module->anchors.count < ANCHOR_LIMIT)
        vector_push(&module->anchors,
                    (struct anchor){arena_string(&catalog->arena, symbol), address});
}

bool module_open_vmlinux(struct catalog *catalog, struct catalog_module *module,
                         const struct file_request *request)
{
    module->binary = binary_create(&catalog->places, request);
    VECTOR_EACH (anchor, &module->anchors) {
        uint64_t address = 0;
        if (binary_find_symbol(module->binary, anchor->symbol, &address)) {
            module->bias = anchor->address - address;
            return true;
        }
    }
    if (module->binary->debug)
        module->problem =
            arena_format(&catalog->arena, "%s: no recorded name shows where the kernel was loaded",
                         module->binary->debug->name);
    module->binary->code = module->binary->debug = NULL;
    return false;
}

/* `name` is like "[ext4]". */
static uint32_t loadable_module_id(struct catalog *catalog, const char *name)
{
    const size_t known_count = catalog->kernel_modules.keys.count, length = strlen(name);
    const uint32_t number = interner_add(&catalog->kernel_modules, name, length);
    const uint32_t id = KERNEL_MODULE_ID_BASE + number;
    if (number <= known_count)
        return id;
    AUTO_FREE char *bare = string_copy_bytes(name + 1, length > 2 ? length - 2 : 0);
    AUTO_BUFFER struct buffer build_id = {0};
    if (!catalog->options->converts)
        kernel_module_build_id(bare, &build_id);
    writer_add(catalog->writer, &module_schema,
               &(struct module_record){id, MODULE_KERNEL, name, buffer_bytes(&build_id)});
    writer_add(
        catalog->writer, &module_symbols_schema,
        &(struct module_symbols_record){.module = id, .names_from = catalog->kallsyms_origin});
    return id;
}

static struct error *read_live_symbols(struct catalog *catalog, const struct catalog_module *module,
                                       bool is_last)
{
    uint64_t lowest = UINT64_MAX, highest = 0;
    VECTOR_EACH (frame, &module->frames) {
        lowest = MIN(lowest, frame->address);
        highest = MAX(highest, frame->address);
    }
    /* The callees of embedded code need names too. */
    const bool needs_all = !is_last || catalog->options->kernel_code;
    catalog->kallsyms_origin = "/proc/kallsyms";
    return kallsyms_read(lowest, needs_all ? UINT64_MAX : highest, &catalog->kallsyms);
}

static struct error *read_recorded_symbols(struct catalog *catalog,
                                           const struct recorded_kernel *kernel)
{
    AUTO_FREE char *origin = NULL;
    struct error *error =
        recorded_kernel_symbols(kernel, &catalog->places, &catalog->kallsyms, &origin);
    catalog->kallsyms_origin = arena_string(&catalog->arena, origin ?: "the imported file");
    return error;
}

static void read_symbols(struct catalog *catalog, struct catalog_module *module, bool is_last)
{
    const struct recorded_kernel *recorded = module->named.kernel;
    symbol_table_deinit(&catalog->kallsyms);
    AUTO_ERROR struct error *error = recorded ? read_recorded_symbols(catalog, recorded)
                                              : read_live_symbols(catalog, module, is_last);
    catalog->kallsyms_next_read_ns =
        error || recorded ? UINT64_MAX : monotonic_ns() + REREAD_INTERVAL_NS;
    if (error) {
        module->problem = arena_string(&catalog->arena, error->message);
        catalog_note(catalog, recorded ? "kernel-symbols-missing" : "kernel-symbols-hidden",
                     "kernel functions have no names: %s", error->message);
    }
}

static bool name_frame(struct catalog *catalog, struct catalog_module *module,
                       struct catalog_frame *frame)
{
    const struct symbol *symbol = symbol_table_at(&catalog->kallsyms, frame->address);
    if (!symbol)
        return false;
    const char *group = symbol_group(&catalog->kallsyms, symbol);
    const size_t known_count = module->functions.count;
    const bool is_own = !group || string_equal(group, module->named.path);
    module->names_from = catalog->kallsyms_origin;
    frame->function = catalog_symbol(catalog, module,
                                     is_own ? module->named.id : loadable_module_id(catalog, group),
                                     &catalog->kallsyms, symbol);
    if (!group && module->functions.count > known_count)
        module_add_anchor(catalog, module, symbol->name, symbol->start);
    return true;
}

/* Returns whether any of them is left without a name. */
static bool name_frames_from(struct catalog *catalog, struct catalog_module *module, size_t first)
{
    AUTO_VECTOR u32_vector named = {0};
    bool missed = false;
    for (size_t i = first; i < module->frames.count; i++) {
        if (module->frames.items[i].function)
            continue;
        if (name_frame(catalog, module, &module->frames.items[i]))
            vector_push(&named, (uint32_t)i);
        else
            missed = true;
    }
    catalog_write_names(catalog, module, &named);
    return missed;
}

/* An address that the list lacks may be in a module or BPF program that was loaded since. */
void name_kernel_frames(struct catalog *catalog, struct catalog_module *module, bool is_last)
{
    module->awaits_names |= name_frames_from(catalog, module, module->named_count);
    module->named_count = module->frames.count;
    const uint64_t due_ns = catalog->kallsyms_next_read_ns;
    if (module->awaits_names && due_ns != UINT64_MAX && (is_last || monotonic_ns() >= due_ns)) {
        read_symbols(catalog, module, is_last);
        name_frames_from(catalog, module, 0);
        module->awaits_names = false;
    }
}
