/* The drops that the kernel tells of, through drops.bpf.c. */
#pragma once

#include "record/drops/net_namespaces.h"

struct traced_drops;

/* An error says why this kernel or user cannot have them. Nothing is counted yet. */
MUST_CHECK struct error *traced_drops_create(struct session *session, struct traced_drops **traced);
void traced_drops_destroy(struct traced_drops *traced);

/* Finds the sockets that the targets have already. It looks at every open file on the machine. */
MUST_CHECK struct error *traced_drops_find_sockets(struct traced_drops *traced);
void traced_drops_enable(struct traced_drops *traced, bool enabled);

/* Ends an interval. The namespaces' counters are then to be read, and only then its drops taken. */
void traced_drops_cut(struct traced_drops *traced);
void traced_drops_take(struct traced_drops *traced, const struct net_namespaces *namespaces,
                       struct drop_batch *batch);
