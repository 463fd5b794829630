/*
 * Gives a JVM diagnostic commands, as jcmd does, without ever waiting for it. The JVM opens its
 * socket on SIGQUIT, which kills one that does not handle it, so that is checked first. Files are
 * made in the JVM's own /tmp, and belong to its user.
 */
#pragma once

#include "common/base/buffer.h"
#include "record/java/hotspot/vm.h"

struct attachment_file {
    int fd;        /* -1 if there is none */
    char name[48]; /* under the JVM's /tmp */
};

struct jvm_attach {
    uint32_t pid, inner_pid;
    uint32_t uid, gid;
    int directory_fd, socket_fd;
    struct attachment_file trigger;
    char *command; /* that is yet to be sent; or NULL */
    uint64_t asked_ns;
    struct buffer reply;
};

/* The JVM must have started. Deinit accepts one that failed. */
MUST_CHECK struct error *jvm_attach_init(struct jvm_attach *attach, const struct hotspot *vm,
                                         uint32_t pid);
void jvm_attach_deinit(struct jvm_attach *attach);

/* One at a time. */
void jvm_attach_ask(struct jvm_attach *attach, const char *format, ...) PRINTF_LIKE(2);
/* Leaves *reply NULL until all of it has come. It lasts till the next command. */
MUST_CHECK struct error *jvm_attach_poll(struct jvm_attach *attach, const char **reply);

/* An empty one with a name of its own, which only the JVM's user may read. */
MUST_CHECK struct error *jvm_attach_create_file(const struct jvm_attach *attach, const char *suffix,
                                                struct attachment_file *file);
void jvm_attach_remove_file(const struct jvm_attach *attach, struct attachment_file *file);
