#include "record/heap/preload/ledger.h"

#include "common/format/size_class.h"
#include "record/heap/preload/table.h"
#include "record/runtime/preload/mapping.h"
#include "record/runtime/preload/python.h"

/* Takes what there is no room for. */
#define STACKLESS_SITE 0

/* Its index, or CHUNK_LIMIT. */
static uint32_t claim_chunk(void)
{
    struct heap_header *header = heap_header();
    const uint32_t slot_count = LOAD(header->channel.slot_count);
    for (uint32_t i = 0; i < MIN(slot_count, SLOT_LIMIT) * CHUNKS_PER_SLOT; i++) {
        uint32_t vacant = 0;
        if (LOAD(header->chunk_owners[i]) ||
            !__atomic_compare_exchange_n(&header->chunk_owners[i], &vacant, CHUNK_TAKEN, false,
                                         __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        for (uint32_t reached = LOAD(header->chunks_reached); reached <= i;)
            __atomic_compare_exchange_n(&header->chunks_reached, &reached, i + 1, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        return i;
    }
    return CHUNK_LIMIT;
}

/* With the ledger's lock. Its index, or CHUNK_LIMIT. */
static uint32_t add_chunk(void)
{
    struct heap_process *process = &heap_process;
    const uint32_t index = process->chunk_count < LEDGER_CHUNK_LIMIT ? claim_chunk() : CHUNK_LIMIT;
    if (index == CHUNK_LIMIT)
        return CHUNK_LIMIT;
    struct ledger_chunk *chunk = mapping_spare(&runtime_client.layout, runtime_channel, index);
    if (!chunk) {
        STORE_RELEASE(heap_header()->chunk_owners[index], 0);
        return CHUNK_LIMIT;
    }
    if (process->chunk_count)
        STORE_RELEASE(process->chunks[process->chunk_count - 1]->next, index + 1);
    process->chunks[process->chunk_count++] = chunk;
    process->word_count = 0;
    return index;
}

static void publish_site(size_t own_depth)
{
    struct heap_process *process = &heap_process;
    process->site_count++;
    process->word_count += site_words(own_depth);
    STORE_RELEASE(process->chunks[process->chunk_count - 1]->word_count, process->word_count);
}

static void begin_ledger(void)
{
    const uint32_t index = add_chunk();
    if (index == CHUNK_LIMIT) {
        STORE(heap_process.refused, true);
        __atomic_fetch_add(&heap_header()->processes_without_ledger, 1, __ATOMIC_RELAXED);
        return;
    }
    struct ledger_head *head = &heap_process.chunks[0]->head;
    head->started_ns = system_now_ns();
    head->blocks_address = (uintptr_t)&heap_process.blocks;
    publish_site(0);
    STORE_RELEASE(heap_header()->chunk_owners[index], LOAD(runtime_process.pid));
    STORE_RELEASE(heap_process.head, head);
}

bool ledger_open(void)
{
    if (LIKELY(LOAD_ACQUIRE(heap_process.head)))
        return true;
    if (LOAD(heap_process.refused) || !heap_lock(&heap_process.ledger_lock))
        return false;
    if (!heap_process.head && !heap_process.refused)
        begin_ledger();
    heap_unlock(&heap_process.ledger_lock);
    return !LOAD(heap_process.refused);
}

/* With the ledger's lock. A thread's new stacks mostly begin as its last one did. */
static uint32_t append_site(struct callers callers, uint8_t size_class, uint8_t flags)
{
    struct heap_slot *slot = (struct heap_slot *)heap_self.runtime.slot;
    const uint32_t depth = callers.depth;
    uint32_t shared = 0;
    while (shared + 1 < depth && shared < heap_self.last_depth &&
           slot->defined[shared] == slot->returns[depth - 1 - shared])
        shared++;
    if (heap_process.word_count + site_words(depth - shared) > CHUNK_WORD_LIMIT &&
        add_chunk() == CHUNK_LIMIT)
        return STACKLESS_SITE;

    const uint32_t reference =
        (heap_process.chunk_count - 1) << SITE_WORD_BITS | heap_process.word_count;
    struct ledger_site *site = ledger_site(reference);
    site->born_ns = system_now_ns();
    site->tid = heap_self.shown_tid;
    site->base = heap_self.last_site;
    site->shared_depth = (uint16_t)shared;
    site->own_depth = (uint16_t)(depth - shared);
    site->size_class = size_class;
    site->flags = flags | (callers.whole ? SITE_IS_WHOLE : 0);
    for (uint32_t i = shared; i < depth; i++)
        site->returns[i - shared] = slot->defined[i] = slot->returns[depth - 1 - i];
    heap_self.last_site = heap_process.site_count;
    heap_self.last_depth = depth;
    publish_site(depth - shared);
    return reference;
}

/* With the shard's lock. */
static OUT_OF_LINE uint32_t define_site(uint64_t key, struct callers callers, uint8_t size_class,
                                        uint8_t flags)
{
    uint32_t site = STACKLESS_SITE;
    if (!(LOAD(heap_process.head->flags) & LEDGER_FULL) && heap_lock(&heap_process.ledger_lock)) {
        site = append_site(callers, size_class, flags);
        heap_unlock(&heap_process.ledger_lock);
    }
    if (site == STACKLESS_SITE ||
        !shard_exchange(table_shard_of(&heap_process.sites, key), &(struct table_entry){key, site}))
        heap_flag(LEDGER_FULL);
    return site;
}

static OUT_OF_LINE struct callers with_python(struct callers callers)
{
    struct heap_slot *slot = (struct heap_slot *)heap_self.runtime.slot;
    callers.hash ^= python_stack_append(&heap_self.runtime, slot->returns, &callers.depth,
                                        &callers.whole, HEAP_DEPTH_LIMIT);
    return callers;
}

/* Sites are told apart by 56 bits of a hash. Of a million, two share them once in 100,000 runs. */
uint32_t ledger_find_site(uint64_t size, enum ledger_site_flag flags)
{
    if (UNLIKELY(!LOAD(runtime_channel->recording) || LOAD(heap_process.stuck) ||
                 !runtime_slot(&heap_self.runtime) || !ledger_open())) {
        if (!LOAD(heap_process.has_unseen_blocks))
            STORE(heap_process.has_unseen_blocks, true);
        return NO_SITE;
    }
    struct callers callers = callers_from(&heap_self.start);
    if (python_is_present())
        callers = with_python(callers);
    const uint8_t size_class = (uint8_t)size_class_of(size);
    const uint64_t rest = (uint64_t)heap_self.shown_tid << 16 | (uint64_t)size_class << 8 | flags;
    const uint64_t mixed = (callers.hash ^ callers.hash >> 32 ^ rest) * 0xbf58476d1ce4e5b9U;
    const uint64_t key = mixed >> (64 - KEY_BITS) | ~KEY_MASK;
    struct table_shard *shard = table_shard_of(&heap_process.sites, key);
    if (!heap_lock(&shard->lock))
        return NO_SITE;
    const struct table_entry *known = shard_find(shard, key);
    const uint32_t site =
        known ? (uint32_t)known->value : define_site(key, callers, size_class, flags);
    heap_unlock(&shard->lock);
    return site;
}
