/* The network namespaces that the targets are in. */
#pragma once

#include "record/drops/net_counters.h"
#include "record/session/session.h"

struct net_namespace {
    uint32_t inode;
    struct net_counters *counters;
    bool is_in_use;
};

/* Set the first two, and zero the rest. */
struct net_namespaces {
    struct session *session;
    bool is_traced;
    VECTOR(struct net_namespace) all;
    bool has_looked;
};

void net_namespaces_deinit(struct net_namespaces *namespaces);

/* Starts counting in those that are new, and ends it in those that were unused the last time. */
void net_namespaces_update(struct net_namespaces *namespaces);
void net_namespaces_read(struct net_namespaces *namespaces, struct drop_batch *batch);
/* Or NULL. */
struct net_counters *net_namespaces_find(const struct net_namespaces *namespaces, uint32_t inode);
