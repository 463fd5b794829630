/*
 * Follows a recording as it is written, and opens it again from time to time. The bytes wait in an
 * unnamed file. If they come in segments, those that have left the window are dropped.
 */
#pragma once

#include "common/profile/profile.h"

struct follower_settings {
    int fd;           /* stays the caller's; a regular file is followed as it grows */
    const char *name; /* for messages */
    const struct profile_options *options;
    uint64_t window_ns;
    bool has_segments; /* as far as is known */
};

/* The recording as it was at one moment. */
struct snapshot {
    struct profile *profile;
    struct time_window window; /* its last seconds */
};

struct follower;

MUST_CHECK struct error *follower_create(struct follower_settings settings,
                                         struct follower **follower);
/* Files that are being saved get what has come. */
void follower_destroy(struct follower *follower);
DEFINE_CLEANUP(struct follower, follower_destroy)

/* What to wait for before the next follower_advance(). Either is -1 for nothing. */
int follower_fd(const struct follower *follower);
int follower_timeout_ms(const struct follower *follower, bool wants_snapshot);
/*
 * Takes what has come, without waiting. If a newer snapshot is due, and `snapshot` is not NULL, its
 * profile becomes the caller's; else that is left NULL.
 */
MUST_CHECK struct error *follower_advance(struct follower *follower, struct snapshot *snapshot);
bool follower_has_ended(const struct follower *follower);

/*
 * Writes the recording of the last snapshot to a new file. If its last segment is still open, the
 * rest of that is added when it has come.
 */
MUST_CHECK struct error *follower_save(struct follower *follower, const char *path);
