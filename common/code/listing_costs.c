#include "common/code/listing_costs.h"

#include "common/profile/stack_set.h"

/* A code_cost, and the last cost that was charged to it: recursion must not charge it twice. */
struct account {
    struct code_cost *cost;
    const struct stack_cost *last;
};

/* Accounts are numbered: the function, then lines, instructions and blocks. */
struct cost_ledger {
    struct listing *listing;
    VECTOR(struct account) accounts;
    uint32_t first_line, first_instruction, first_block;
    uint32_t *site_of;           /* by frame; from 1 */
    struct stack_set under_site; /* the stacks that have a site among their frames */
    u32_vector charged;          /* scratch */
};

static void open_accounts(struct cost_ledger *ledger)
{
    struct listing *listing = ledger->listing;
    listing->instruction_costs = NEW_ARRAY(struct code_cost, listing->instructions.count);
    listing->block_costs = NEW_ARRAY(struct code_cost, listing->flow.blocks.count);
    vector_push(&ledger->accounts, (struct account){&listing->cost});
    ledger->first_line = (uint32_t)ledger->accounts.count;
    VECTOR_EACH (line, &listing->lines)
        vector_push(&ledger->accounts, (struct account){&line->cost});
    ledger->first_instruction = (uint32_t)ledger->accounts.count;
    for (size_t i = 0; i < listing->instructions.count; i++)
        vector_push(&ledger->accounts, (struct account){&listing->instruction_costs[i]});
    ledger->first_block = (uint32_t)ledger->accounts.count;
    for (size_t i = 0; i < listing->flow.blocks.count; i++)
        vector_push(&ledger->accounts, (struct account){&listing->block_costs[i]});
}

static void index_sites(struct cost_ledger *ledger)
{
    const struct listing *listing = ledger->listing;
    const struct profile *profile = listing->profile;
    ledger->site_of = NEW_ARRAY(uint32_t, profile->frames.count);
    for (uint32_t site = 0; site < listing->sites.count; site++)
        ledger->site_of[listing->sites.items[site].frame] = site + 1;
    stack_set_init(&ledger->under_site, profile->stacks.count);
    for (uint32_t index = 1; index < profile->stacks.count; index++) {
        const struct stack *stack = &profile->stacks.items[index];
        if (ledger->site_of[stack->frame] || stack_set_has(&ledger->under_site, stack->parent))
            stack_set_add(&ledger->under_site, index);
    }
}

/* Lists the frame's accounts in `charged`: with `callers`, also the lines of the inlined calls. */
static void list_accounts(struct cost_ledger *ledger, uint32_t frame, bool callers)
{
    const struct listing *listing = ledger->listing;
    ledger->charged.count = 0;
    if (!ledger->site_of[frame])
        return;
    const struct listing_site *site = &listing->sites.items[ledger->site_of[frame] - 1];
    vector_push(&ledger->charged, 0);
    for (uint32_t level = 0; level < (callers ? site->origin.count : 1); level++)
        vector_push(&ledger->charged,
                    ledger->first_line + listing->levels.items[site->origin.first + level]);
    if (site->instruction == NO_INDEX)
        return;
    vector_push(&ledger->charged, ledger->first_instruction + site->instruction);
    vector_push(&ledger->charged, ledger->first_block + listing->flow.block_of[site->instruction]);
}

static void charge_stack(struct cost_ledger *ledger, const struct stack_cost *entry,
                         struct cost sampled, uint64_t wait_ns)
{
    const struct stack *stacks = ledger->listing->profile->stacks.items;
    list_accounts(ledger, stacks[entry->stack].frame, false);
    VECTOR_EACH (index, &ledger->charged)
        cost_add(&ledger->accounts.items[*index].cost->self, sampled);

    for (uint32_t at = entry->stack; stack_set_has(&ledger->under_site, at);
         at = stacks[at].parent) {
        if (!ledger->site_of[stacks[at].frame])
            continue;
        list_accounts(ledger, stacks[at].frame, true);
        VECTOR_EACH (index, &ledger->charged) {
            struct account *account = &ledger->accounts.items[*index];
            if (account->last == entry)
                continue;
            account->last = entry;
            cost_add(&account->cost->total, sampled);
            account->cost->wait_ns += wait_ns;
        }
    }
}

void listing_add_costs(struct listing *listing)
{
    const struct charges *charges = listing->charges;
    struct cost_ledger ledger = {listing};
    open_accounts(&ledger);
    index_sites(&ledger);
    VECTOR_EACH (entry, &charges->sampled.stacks)
        if (stack_set_has(&ledger.under_site, entry->stack))
            charge_stack(&ledger, entry, entry->cost, 0);
    VECTOR_EACH (entry, &charges->wait.stacks)
        charge_stack(&ledger, entry, (struct cost){0}, entry->cost.weight);
    VECTOR_EACH (site, &charges->branches.sites) {
        const struct code_cost cost = {.executed = site->tally.executed,
                                       .mispredicted = site->tally.mispredicted};
        list_accounts(&ledger, site->frame, false);
        VECTOR_EACH (index, &ledger.charged)
            code_cost_add(ledger.accounts.items[*index].cost, &cost);
    }
    vector_deinit(&ledger.accounts);
    vector_deinit(&ledger.charged);
    free(ledger.site_of);
    stack_set_deinit(&ledger.under_site);
}
