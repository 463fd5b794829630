/* krecord-tally is krecord with this collector too. Each call becomes a sample of event "tally". */
#include "record/runtime/injection.h"
#include "record/runtime/return_stacks.h"
#include "record/session/collectors.h"
#include "tests/tally/preload/shared.h"

struct tally {
    struct session *session;
    struct injection *injection;
    uint32_t event;
    uint64_t time_ns;
};

static void read_page(void *context, const struct injected_thread *thread, size_t index)
{
    const struct tally *tally = context;
    const struct tally_page *page = &((const struct tally_slot *)thread->slot)->pages[index];
    CLEANUP(return_stacks_deinit)
    struct return_stacks stacks = {thread, &page->stacks};
    for (uint16_t i = 0; i < STACK_WORD_LIMIT; i++)
        for (uint32_t calls = LOAD(page->calls[i]); calls; calls--)
            writer_add_sample(session_writer(tally->session),
                              &(struct sample){.time_ns = tally->time_ns,
                                               .period = 1,
                                               .event = tally->event,
                                               .thread = thread->thread,
                                               .stack = return_stacks_in_page(&stacks, i, 0)});
}

static void clear_page(struct channel_slot *slot, size_t index)
{
    struct tally_page *page = &((struct tally_slot *)slot)->pages[index];
    memset(page->calls, 0, sizeof(page->calls));
    page_stacks_clear(&page->stacks);
}

static const struct injection_client tally_client = {
    .name = "tally",
    .layout = TALLY_LAYOUT,
    .counted = "allocations",
    .mode = "the tally",
    .alternative = "-p",
    .read_page = read_page,
    .clear_page = clear_page,
};

static struct error *tally_create(struct session *session, UNUSED const void *options, void **state)
{
    struct tally *tally = *state = NEW(struct tally);
    tally->session = session;
    return injection_create(session, &tally_client, tally, &tally->injection);
}

static struct error *tally_prepare_launch(void *state, struct launch_plan *plan)
{
    injection_prepare_launch(((struct tally *)state)->injection, plan);
    return NULL;
}

static struct error *tally_start(void *state)
{
    struct tally *tally = state;
    tally->event = session_define_event(tally->session, (struct event_record){.name = "tally"});
    injection_start(tally->injection);
    return NULL;
}

static void tally_tick(void *state, uint64_t time_ns)
{
    struct tally *tally = state;
    tally->time_ns = time_ns;
    injection_tick(tally->injection, time_ns);
}

static void tally_pause(void *state, bool paused, UNUSED uint64_t time_ns)
{
    injection_pause(((struct tally *)state)->injection, paused);
}

static void tally_finish(void *state, uint64_t time_ns)
{
    injection_finish(((struct tally *)state)->injection, time_ns);
}

static void tally_destroy(void *state)
{
    injection_destroy(((struct tally *)state)->injection);
    free(state);
}

static const struct collector tally_collector = {
    .title = "Tally",
    .options = (const struct option_spec[]){{0}},
    .create = tally_create,
    .prepare_launch = tally_prepare_launch,
    .start = tally_start,
    .tick = tally_tick,
    .pause = tally_pause,
    .finish = tally_finish,
    .destroy = tally_destroy,
};

/* The linker sends main's call here. */
__typeof__(collectors_init) __real_collectors_init, __wrap_collectors_init;

void __wrap_collectors_init(collector_list *list, const struct collector *const *collectors,
                            size_t count)
{
    __real_collectors_init(list, collectors, count);
    __real_collectors_init(list, &(const struct collector *){&tally_collector}, 1);
}
