#include "record/java/jvms.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/symbols/elf_symbols.h"

#include <errno.h>

/* A program may load libjvm and never start it. After these, only generated code prompts a try. */
#define SWEEP_TRY_LIMIT 30
#define SWEEPS_KEPT 3

struct jvm_library {
    uint32_t module;
    const char *problem; /* or NULL */
    uint64_t exports[VM_EXPORT_COUNT];
};

static void jvm_destroy(struct jvm *jvm)
{
    gc_watch_deinit(&jvm->gc);
    lock_watch_deinit(&jvm->locks);
    outer_tids_deinit(&jvm->tids);
    id_map_deinit(&jvm->name_due_ms);
    java_threads_deinit(&jvm->threads);
    code_cache_deinit(&jvm->cache);
    hotspot_deinit(&jvm->vm);
    live_memory_deinit(&jvm->memory);
    error_destroy(jvm->problem);
    free(jvm);
}

void jvms_deinit(struct jvms *jvms)
{
    VECTOR_EACH (jvm, &jvms->list)
        jvm_destroy(*jvm);
    vector_deinit(&jvms->list);
    id_map_deinit(&jvms->by_address_space);
    vector_deinit(&jvms->libraries);
    interner_deinit(&jvms->lock_names);
}

/* The addresses in a libjvm's file of vm_export_names. False unless it has them all. */
static bool jvm_library_exports(const struct elf_file *file, uint64_t exports[VM_EXPORT_COUNT])
{
    AUTO_ELF_VIEW struct elf_view view = {0};
    AUTO_SYMBOL_TABLE struct symbol_table table = {0};
    AUTO_ERROR struct error *error = elf_view_init(&view, file, ELF_PART_SYMBOLS);
    if (!error)
        elf_symbols_read(file, &view, SYMBOLS_OF_DATA, &table);
    uint32_t found = 0;
    VECTOR_EACH (symbol, &table.symbols)
        for (size_t i = 0; symbol->name[0] == 'g' && i < VM_EXPORT_COUNT; i++)
            if (string_equal(symbol->name, vm_export_names[i])) {
                exports[i] = symbol->start;
                found |= 1U << i;
            }
    return found == (1U << VM_EXPORT_COUNT) - 1;
}

static void examine_modules(struct jvms *jvms)
{
    while (jvms->examined_modules < tracker_module_count(jvms->tracker)) {
        struct jvm_library library = {++jvms->examined_modules};
        const struct elf_file *file = tracker_module_file(jvms->tracker, library.module);
        if (!file || !string_equal(path_basename(file->name), "libjvm.so"))
            continue;
        if (!file->is_64_bit)
            library.problem = "it is a 32-bit JVM";
        else if (!jvm_library_exports(file, library.exports))
            library.problem = "its libjvm.so is not HotSpot's, or its symbols cannot be read";
        vector_push(&jvms->libraries, library);
    }
}

void jvm_try_reading(struct jvm *jvm)
{
    if (jvm->state != JVM_STARTING ||
        (monotonic_ns() < jvm->next_try_ns && !hotspot_has_interpreter(&jvm->vm)))
        return;
    error_destroy(jvm->problem);
    hotspot_deinit(&jvm->vm);
    const uint64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    live_memory_begin_moment(&jvm->memory);
    jvm->problem = hotspot_init(&jvm->vm, &jvm->memory.memory, HOST_ARCH, jvm->exports);
    live_memory_end_moment(&jvm->memory);
    const uint64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    jvm->next_try_ns = monotonic_ns() + cost_ns * MIN(jvm->try_count, SWEEP_TRY_LIMIT);
    jvm->try_count++;
    jvm->cache.methods.vm = jvm->threads.vm = &jvm->vm;
    jvm->state = !jvm->problem                         ? JVM_READABLE
                 : jvm->problem->system_code == EAGAIN ? JVM_STARTING
                                                       : JVM_UNREADABLE;
}

static struct jvm *add_jvm(struct jvms *jvms, uint32_t pid, const struct jvm_library *library,
                           uint64_t bias)
{
    struct jvm *jvm = NEW(struct jvm);
    jvm->pid = jvm->tids.pid = pid;
    jvm->locks = (struct lock_watch){{&jvm->threads, &jvms->lock_names}, &jvm->tids};
    jvm->address_space = tracker_address_space(jvms->tracker, pid);
    for (size_t i = 0; i < VM_EXPORT_COUNT; i++)
        jvm->exports[i] = library->exports[i] + bias;
    jvm->problem = live_memory_init(&jvm->memory, pid);
    if (library->problem && (!jvm->problem || jvm->problem->system_code == ESRCH)) {
        error_destroy(jvm->problem);
        jvm->problem = error_failed("%s", library->problem);
    }
    jvm->state = jvm->problem ? JVM_UNREADABLE : JVM_STARTING;
    vector_push(&jvms->list, jvm);
    id_map_set(&jvms->by_address_space, jvm->address_space, (uint32_t)jvms->list.count);
    return jvm;
}

struct jvm *jvms_find(struct jvms *jvms, uint32_t pid)
{
    examine_modules(jvms);
    if (!jvms->libraries.count)
        return NULL;
    const uint32_t number =
        id_map_get(&jvms->by_address_space, tracker_address_space(jvms->tracker, pid));
    struct jvm *jvm = number ? jvms->list.items[number - 1] : NULL;
    uint64_t bias;
    for (size_t i = 0; !jvm && i < jvms->libraries.count; i++)
        if (tracker_load_bias(jvms->tracker, pid, jvms->libraries.items[i].module, &bias))
            jvm = add_jvm(jvms, pid, &jvms->libraries.items[i], bias);
    return jvm;
}

struct jvm *jvms_recall(const struct jvms *jvms, uint32_t pid)
{
    for (size_t i = jvms->list.count; i-- > 0;)
        if (jvms->list.items[i]->pid == pid)
            return jvms->list.items[i];
    return NULL;
}

static void mark_alive(void *context, uint32_t pid, uint32_t tid)
{
    struct jvm *jvm = pid == tid ? jvms_find(context, pid) : NULL;
    if (!jvm)
        return;
    jvm->sweeps_since_gone = 0;
    if (jvm->try_count < SWEEP_TRY_LIMIT)
        jvm_try_reading(jvm);
}

void jvms_sweep(struct jvms *jvms)
{
    examine_modules(jvms);
    if (!jvms->libraries.count)
        return;
    tracker_each_thread(jvms->tracker, mark_alive, jvms);
    size_t kept = 0;
    id_map_clear(&jvms->by_address_space);
    VECTOR_EACH (jvm, &jvms->list) {
        if (++(*jvm)->sweeps_since_gone > SWEEPS_KEPT) {
            jvm_destroy(*jvm);
            continue;
        }
        jvms->list.items[kept++] = *jvm;
        id_map_set(&jvms->by_address_space, (*jvm)->address_space, (uint32_t)kept);
    }
    jvms->list.count = kept;
}
