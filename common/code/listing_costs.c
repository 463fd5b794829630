#include "common/code/listing_costs.h"

/* A code_cost, and the last stack that was charged to it: recursion must not charge it twice. */
struct account {
    struct code_cost *cost;
    uint32_t last_stack;
};

/* Accounts are numbered: the function, then lines, instructions and blocks. */
struct ledger {
    struct listing *listing;
    VECTOR(struct account) accounts;
    uint32_t first_line, first_instruction, first_block;
    uint32_t *site_of;  /* by frame; from 1 */
    uint32_t *nearest;  /* by stack: itself or the nearest ancestor that ends in a site; or 0 */
    u32_vector charged; /* scratch */
};

static void open_accounts(struct ledger *ledger)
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

static void index_sites(struct ledger *ledger)
{
    const struct listing *listing = ledger->listing;
    const struct profile *profile = listing->profile;
    ledger->site_of = NEW_ARRAY(uint32_t, profile->frames.count);
    for (uint32_t site = 0; site < listing->sites.count; site++)
        ledger->site_of[listing->sites.items[site].frame] = site + 1;
    ledger->nearest = NEW_ARRAY(uint32_t, profile->stacks.count);
    for (uint32_t index = 1; index < profile->stacks.count; index++) {
        const struct stack *stack = &profile->stacks.items[index];
        ledger->nearest[index] =
            ledger->site_of[stack->frame] ? index : ledger->nearest[stack->parent];
    }
}

/* Lists the frame's accounts in `charged`: with `callers`, also the lines of the inlined calls. */
static void list_accounts(struct ledger *ledger, uint32_t frame, bool callers)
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

static void charge_stack(struct ledger *ledger, uint32_t leaf, struct cost cpu, uint64_t wait_ns)
{
    const struct stack *stacks = ledger->listing->profile->stacks.items;
    list_accounts(ledger, stacks[leaf].frame, false);
    VECTOR_EACH (index, &ledger->charged)
        cost_add(&ledger->accounts.items[*index].cost->self, cpu);

    for (uint32_t at = ledger->nearest[leaf]; at; at = ledger->nearest[stacks[at].parent]) {
        list_accounts(ledger, stacks[at].frame, true);
        VECTOR_EACH (index, &ledger->charged) {
            struct account *account = &ledger->accounts.items[*index];
            if (account->last_stack == leaf)
                continue;
            account->last_stack = leaf;
            cost_add(&account->cost->total, cpu);
            account->cost->wait_ns += wait_ns;
        }
    }
}

void listing_add_costs(struct listing *listing)
{
    const struct measures *measures = listing->measures;
    struct ledger ledger = {listing};
    open_accounts(&ledger);
    index_sites(&ledger);
    for (uint32_t stack = 1; stack < listing->profile->stacks.count; stack++) {
        const struct cost cpu = measures->cpu.self[stack];
        const uint64_t wait_ns = measures->has_wait ? measures->wait.self[stack].weight : 0;
        if (ledger.nearest[stack] && (cpu.samples || wait_ns))
            charge_stack(&ledger, stack, cpu, wait_ns);
    }
    VECTOR_EACH (site, &measures->branches.sites) {
        const struct code_cost cost = {.executed = site->tally.executed,
                                       .mispredicted = site->tally.mispredicted};
        list_accounts(&ledger, site->frame, false);
        VECTOR_EACH (index, &ledger.charged)
            code_cost_add(ledger.accounts.items[*index].cost, &cost);
    }
    vector_deinit(&ledger.accounts);
    vector_deinit(&ledger.charged);
    free(ledger.site_of);
    free(ledger.nearest);
}
