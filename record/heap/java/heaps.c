#include "record/heap/java/heaps.h"

#include "record/java/collector.h"
#include "record/java/hotspot/counters.h"

#include <unistd.h>

#define POLL_INTERVAL_US 10000

struct java_heap_source {
    uint32_t pid, address_space;
    struct errand *errand; /* NULL once it is over */
};

struct java_heaps {
    struct session *session;
    struct jvms *jvms;
    struct java_wishes wishes;
    struct java_books books;
    VECTOR(struct java_heap_source) sources;
    struct id_map seen; /* by address space */
};

struct java_heaps *java_heaps_create(struct heap_book *book, struct java_wishes wishes)
{
    struct jvms *jvms = session_jvms(book->session);
    if (!jvms)
        return NULL;
    struct java_heaps *heaps = NEW(struct java_heaps);
    *heaps = (struct java_heaps){book->session, jvms, wishes, {book}};
    java_heaps_pause(heaps, session_paused(book->session), 0);
    return heaps;
}

void java_heaps_destroy(struct java_heaps *heaps)
{
    if (!heaps)
        return;
    VECTOR_EACH (source, &heaps->sources)
        errand_destroy(source->errand);
    vector_deinit(&heaps->sources);
    id_map_deinit(&heaps->seen);
    java_books_deinit(&heaps->books);
    free(heaps);
}

static bool takes_commands(const struct jvm *jvm)
{
    return jvm && jvm->has_started && !vm_flag(&jvm->vm, "DisableAttachMechanism");
}

bool java_heaps_are_all(const struct java_heaps *heaps)
{
    const struct session_target *target = session_target(heaps->session);
    bool all = target->kind != TARGET_LAUNCHED && target->pids.count;
    VECTOR_EACH (pid, &target->pids)
        all = all && takes_commands(jvms_recall(heaps->jvms, *pid));
    return all;
}

static void welcome(struct java_heaps *heaps, const struct jvm *jvm)
{
    if (id_map_get(&heaps->seen, jvm->address_space) ||
        (!jvm->has_started && jvm->state != JVM_UNREADABLE))
        return;
    id_map_set(&heaps->seen, jvm->address_space, 1);
    /* Nobody who records a whole machine means to give commands to every JVM on it. */
    const char *obstacle = session_target(heaps->session)->kind == TARGET_SYSTEM
                               ? "-a leaves JVMs alone. Give its pid to -p"
                           : jvm->problem ? jvm->problem->message
                                          : NULL;
    if (obstacle)
        session_note(heaps->session, "java-heap-missing",
                     "the Java heap of pid %u is not recorded: %s", jvm->pid, obstacle);
    else
        vector_push(&heaps->sources,
                    (struct java_heap_source){
                        jvm->pid, jvm->address_space,
                        errand_create(&heaps->books, heaps->wishes, &jvm->vm, jvm->pid)});
}

static bool is_gone(const struct java_heaps *heaps, const struct java_heap_source *source)
{
    const struct jvm *jvm = jvms_recall(heaps->jvms, source->pid);
    return !jvm || jvm->address_space != source->address_space || !vm_is_alive(&jvm->vm);
}

static void advance(struct java_heaps *heaps)
{
    size_t kept = 0;
    VECTOR_EACH (source, &heaps->sources)
        if (source->errand && errand_advance(source->errand, is_gone(heaps, source)))
            heaps->sources.items[kept++] = *source;
        else
            errand_destroy(source->errand);
    heaps->sources.count = kept;
}

void java_heaps_tick(struct java_heaps *heaps)
{
    VECTOR_EACH (jvm, &heaps->jvms->list)
        welcome(heaps, *jvm);
    advance(heaps);
}

void java_heaps_pause(struct java_heaps *heaps, bool paused, uint64_t time_ns)
{
    if (paused != heaps->books.switches_ns.count % 2)
        vector_push(&heaps->books.switches_ns, time_ns);
}

void java_heaps_begin_segment(struct java_heaps *heaps, uint64_t time_ns)
{
    VECTOR_EACH (source, &heaps->sources)
        java_accounts_begin_segment(errand_accounts(source->errand), time_ns);
}

void java_heaps_finish(struct java_heaps *heaps, uint64_t time_ns)
{
    java_heaps_pause(heaps, true, time_ns);
    VECTOR_EACH (source, &heaps->sources)
        errand_conclude(source->errand, time_ns);
    for (advance(heaps); heaps->sources.count; advance(heaps))
        usleep(POLL_INTERVAL_US);
    if (heaps->wishes.census && !heaps->seen.count)
        session_note(heaps->session, "java-heap-missing", "--java-heap found no JVM to ask");
}
