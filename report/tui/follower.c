#include "report/tui/follower.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/input_file.h"
#include "common/base/text.h"
#include "common/format/container.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE_BYTES (64 * KIB)
#define PIECES_A_TURN 64
#define REFRESH_NS NS_PER_S
#define EARLY_REFRESH_NS (100 * NS_PER_MS) /* until the first second is there */
#define REST_RATIO 10                      /* to the time that opening took */
/* The names and the waits of the newest samples have not been written yet. */
#define SETTLING_NS (600 * NS_PER_MS)
#define WINDOW_STEP_NS (100 * NS_PER_MS)

struct follower {
    struct follower_settings settings;
    bool is_regular, has_ended;
    int spool_fd;
    uint64_t spool_bytes;
    size_t segment_count; /* in the spool, when it was last opened */
    bool is_unopened, is_unshown;
    uint64_t due_ns;

    /* The spool of the last snapshot. Its size is 0 as long as it is the present one. */
    int shown_fd;
    uint64_t shown_bytes;
    /* Saved files that lack the end of the present segment. */
    VECTOR(struct open_save {
        int fd;
        uint64_t size_bytes;
    }) saves;
};

static struct error *cannot_spool(const struct follower *follower, int code)
{
    return error_remedy(error_system(code, "cannot keep a copy of %s", follower->settings.name),
                        "Set TMPDIR to a directory with room");
}

struct error *follower_create(struct follower_settings settings, struct follower **created)
{
    struct stat status;
    if (fstat(settings.fd, &status) != 0)
        return error_system(errno, "cannot read %s", settings.name);
    if (S_ISDIR(status.st_mode))
        return error_usage("%s is a directory. Browse it with kreport tui", settings.name);
    if (isatty(settings.fd))
        return error_usage("%s is a terminal. Pipe a recording in, like krecord -o - -p PID | "
                           "kreport top -i -",
                           settings.name);
    struct follower *follower = *created = NEW(struct follower);
    *follower = (struct follower){settings, S_ISREG(status.st_mode), .shown_fd = -1};
    follower->spool_fd = spool_create();
    return follower->spool_fd < 0 ? cannot_spool(follower, errno) : NULL;
}

/* Returns 0 or an errno value. */
static int copy_range(int from_fd, uint64_t from, uint64_t to, int to_fd)
{
    for (off_t offset = (off_t)from; (uint64_t)offset < to;) {
        const ssize_t size = sendfile(to_fd, from_fd, &offset, to - (uint64_t)offset);
        if (size <= 0)
            return size ? errno : EIO;
    }
    return 0;
}

/* One that cannot be finished is still a recording, and says that it is incomplete. */
static void finish_saves(struct follower *follower, uint64_t end)
{
    VECTOR_EACH (save, &follower->saves) {
        UNUSED const int code =
            save->size_bytes > end
                ? ftruncate(save->fd, (off_t)end)
                : copy_range(follower->spool_fd, save->size_bytes, end, save->fd);
        close(save->fd);
    }
    follower->saves.count = 0;
}

void follower_destroy(struct follower *follower)
{
    if (!follower)
        return;
    finish_saves(follower, follower->spool_bytes);
    vector_deinit(&follower->saves);
    close_variable(&follower->spool_fd);
    close_variable(&follower->shown_fd);
    free(follower);
}

int follower_fd(const struct follower *follower)
{
    return follower->has_ended || follower->is_regular ? -1 : follower->settings.fd;
}

static bool has_news(const struct follower *follower, bool wants_snapshot)
{
    return follower->is_unopened || (wants_snapshot && follower->is_unshown);
}

int follower_timeout_ms(const struct follower *follower, bool wants_snapshot)
{
    if (follower->is_regular && !follower->has_ended)
        return EARLY_REFRESH_NS / NS_PER_MS;
    if (!has_news(follower, wants_snapshot))
        return -1;
    return (int)((elapsed_ns(monotonic_ns(), follower->due_ns) + NS_PER_MS - 1) / NS_PER_MS);
}

bool follower_has_ended(const struct follower *follower)
{
    return follower->has_ended && !follower->is_unopened;
}

/* Of its first bytes, as far as they have come. */
static bool is_segment_at(const struct follower *follower, uint64_t offset)
{
    char start[PREAMBLE_SIGNATURE_BYTES];
    const ssize_t size = pread(follower->spool_fd, start, sizeof(start), (off_t)offset);
    return size >= 0 && memcmp(start, PREAMBLE_SIGNATURE, (size_t)size) == 0;
}

static struct error *take_bytes(struct follower *follower)
{
    const int fd = follower->settings.fd;
    AUTO_FREE uint8_t *piece = allocate(PIECE_BYTES, 1);
    for (size_t i = 0; (i < PIECES_A_TURN || follower->is_regular) && !follower->has_ended &&
                       poll(&(struct pollfd){fd, POLLIN}, 1, 0) > 0;
         i++) {
        const ssize_t size = read(fd, piece, PIECE_BYTES);
        if (size < 0 && errno != EAGAIN && errno != EINTR)
            return error_system(errno, "cannot read %s", follower->settings.name);
        if (size < 0 || (!size && follower->is_regular))
            break;
        const int code = fd_write_all(follower->spool_fd, piece, (size_t)size);
        if (code)
            return cannot_spool(follower, code);
        follower->spool_bytes += (uint64_t)size;
        follower->has_ended = !size;
        follower->is_unopened = true;
        if (!is_segment_at(follower, 0))
            return error_failed("%s is not a recording of krecord. Other tools' files can be "
                                "browsed with kreport tui",
                                follower->settings.name);
    }
    return NULL;
}

/* For the caller to free. */
static char *with_name_for_path(const char *text, const char *path, const char *name)
{
    const char *at = strstr(text, path);
    return at ? string_format("%.*s%s%s", (int)(at - text), text, name, at + strlen(path))
              : string_copy(text);
}

static void rename_in_warnings(struct profile *profile, const char *path, const char *name)
{
    AUTO_VECTOR typeof(profile->warnings) earlier = profile->warnings;
    profile->warnings = (typeof(earlier)){0};
    VECTOR_EACH (warning, &earlier) {
        AUTO_FREE char *text = with_name_for_path(warning->message, path, name);
        profile_warn(profile, warning->code, "%s", text);
    }
}

/* Messages are to name the stream, not the way to its copy. */
static struct error *open_spool(struct follower *follower, struct profile **profile)
{
    const char *name = follower->settings.name;
    AUTO_FREE char *path = string_format("/proc/self/fd/%d", follower->spool_fd);
    AUTO_ERROR struct error *error = profile_open(&(string_vector){&(const char *){path}, 1},
                                                  follower->settings.options, profile);
    if (error && strstr(error->message, path)) {
        AUTO_FREE char *text = with_name_for_path(error->message, path, name);
        return error_new(error->kind, "%s", text);
    }
    if (error)
        return TAKE(error);
    rename_in_warnings(*profile, path, name);
    VECTOR_EACH (input, &(*profile)->inputs)
        input->name = input->argument = name;
    return NULL;
}

static bool is_last_segment(const struct input *input)
{
    return input->end && input->end->reason != END_ROTATED && input->end->reason != END_TRIGGERED;
}

static struct time_window last_seconds(const struct follower *follower,
                                       const struct profile *profile)
{
    const bool is_whole = follower->has_ended || vector_last(&profile->inputs)->end;
    uint64_t to_ns = profile->duration_ns;
    to_ns -= is_whole ? 0 : MIN(SETTLING_NS, to_ns / 2);
    to_ns -= to_ns % WINDOW_STEP_NS;
    return (struct time_window){to_ns - MIN(to_ns, follower->settings.window_ns),
                                follower->has_ended ? UINT64_MAX : to_ns};
}

/*
 * As a segment begins, the spool is replaced by one without the segments that ended before the
 * window. The old one begins with those that were known, which are whole now.
 */
static struct error *drop_old_segments(struct follower *follower, const struct profile *profile)
{
    const uint64_t from_ns = last_seconds(follower, profile).from_ns;
    uint64_t kept_offset = 0, last_offset = 0, known_bytes = 0;
    for (const struct input *at = profile->inputs.items; at < vector_last(&profile->inputs); at++) {
        if (kept_offset == last_offset && axis_time_ns(at, at->duration_ns) < from_ns)
            kept_offset += at->size_bytes;
        last_offset += at->size_bytes;
        known_bytes += at->index < follower->segment_count ? at->size_bytes : 0;
    }
    if (!is_segment_at(follower, kept_offset) || !is_segment_at(follower, last_offset))
        return NULL; /* one without a record lies between */
    AUTO_CLOSE int fd = spool_create();
    const int code =
        fd < 0 ? errno : copy_range(follower->spool_fd, kept_offset, follower->spool_bytes, fd);
    if (code)
        return cannot_spool(follower, code);
    finish_saves(follower, known_bytes);
    follower->shown_bytes = follower->shown_bytes ?: known_bytes;
    follower->settings.has_segments = true;
    follower->spool_bytes -= kept_offset;
    return dup3(fd, follower->spool_fd, O_CLOEXEC) < 0 ? cannot_spool(follower, errno) : NULL;
}

/* Until the first record has come there is no profile, and no fault either. */
static struct error *open_anew(struct follower *follower, struct profile **profile)
{
    AUTO_ERROR struct error *error = open_spool(follower, profile);
    if (error)
        return follower->has_ended || follower->segment_count ||
                       follower->spool_bytes > CHUNK_LIMIT_BYTES
                   ? TAKE(error)
                   : NULL;
    follower->has_ended |=
        follower->is_regular && is_last_segment(vector_last(&(*profile)->inputs));
    if ((*profile)->inputs.count > MAX(follower->segment_count, 1)) {
        TRY(drop_old_segments(follower, *profile));
        profile_destroy(TAKE(*profile));
        TRY(open_spool(follower, profile));
    }
    follower->segment_count = (*profile)->inputs.count;
    return NULL;
}

struct error *follower_advance(struct follower *follower, struct snapshot *snapshot)
{
    TRY(take_bytes(follower));
    const uint64_t start_ns = monotonic_ns();
    if (!has_news(follower, snapshot) || (start_ns < follower->due_ns && !follower->has_ended))
        return NULL;
    follower->is_unopened = false;
    follower->is_unshown = !snapshot;
    CLEANUP(profile_destroyp) struct profile *profile = NULL;
    TRY(open_anew(follower, &profile));
    if (follower->has_ended)
        finish_saves(follower, follower->spool_bytes);
    const bool is_early = !profile || profile->duration_ns < REFRESH_NS;
    const uint64_t rest_ns = REST_RATIO * (monotonic_ns() - start_ns);
    follower->due_ns = start_ns + (is_early ? EARLY_REFRESH_NS : MAX(REFRESH_NS, rest_ns));
    if (!profile || !snapshot || !last_seconds(follower, profile).to_ns)
        return NULL;
    close_variable(&follower->shown_fd);
    follower->shown_fd = fcntl(follower->spool_fd, F_DUPFD_CLOEXEC, 0);
    follower->shown_bytes = 0;
    snapshot->window = last_seconds(follower, profile);
    snapshot->profile = TAKE(profile);
    return NULL;
}

struct error *follower_save(struct follower *follower, const char *path)
{
    const uint64_t size_bytes = follower->shown_bytes ?: follower->spool_bytes;
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_system(errno, "cannot create %s", path);
    int code = copy_range(follower->shown_fd, 0, size_bytes, fd);
    if (!code && !follower->shown_bytes && follower->settings.has_segments && !follower->has_ended)
        vector_push(&follower->saves, (struct open_save){fd, size_bytes});
    else if (close(fd) != 0 && !code)
        code = errno;
    if (code)
        unlink(path);
    return code ? error_system(code, "cannot write %s", path) : NULL;
}
