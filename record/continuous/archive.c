#include "record/continuous/archive.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/text.h"
#include "common/cli/message.h"
#include "common/cli/units.h"
#include "record/continuous/flight.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#define POLL_NS (50 * NS_PER_MS)
#define RELAY_BYTES (64 * KIB)
#define STACK_BYTES (32 * MIB) /* as the namer's own thread has */

struct archive {
    struct archive_settings settings;
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    VECTOR(struct cut_segment)
    backlog; /* under the lock, like the next three; the first is in hand */
    bool stopping;
    int present_fd;   /* of the segment that is being written for the stream; or -1 */
    int stream_errno; /* once that cannot be written */

    /* The thread's, while it runs. */
    struct flight flight;      /* unless it rotates */
    struct output_file stream; /* if it rotates into standard output */
    uint64_t relayed_bytes;    /* of the oldest segment that is not yet all there */
    struct hook hook;
    uint64_t written_bytes;
    struct error *failure; /* of the last segment */
};

static bool rotates(const struct archive *archive)
{
    return archive->settings.options->rotate_ns;
}

static bool streams(const struct archive *archive)
{
    return archive->stream.fd >= 0;
}

const struct series *archive_series(const struct archive *archive)
{
    return rotates(archive) && !streams(archive) ? &archive->settings.place : NULL;
}

static void announce(struct archive *archive, const char *path, uint64_t size_bytes)
{
    archive->written_bytes += size_bytes;
    if (!path)
        return;
    if (!archive->settings.quiet)
        message("finished %s (%s)", path, format_size(size_bytes).text);
    hook_add(&archive->hook, path);
}

/* What was written before a failure can be read, and is kept. */
static struct error *store_in_series(struct archive *archive, struct cut_segment *cut)
{
    const uint64_t size_bytes = open_segment_bytes(cut->segment);
    output_file_trim(&cut->file.output, size_bytes);
    struct error *error =
        size_bytes ? series_file_finish(&cut->file, cut->length_ns, size_bytes) : NULL;
    AUTO_FREE char *path = size_bytes && !error ? string_copy(cut->file.path) : NULL;
    series_file_close(&cut->file);
    announce(archive, path, size_bytes);
    series_prune(&archive->settings.place, archive->settings.options->keep, &archive->hook);
    return error;
}

/* A segment goes out as it grows, once all before it are whole. */
static void relay(struct archive *archive, int fd)
{
    AUTO_FREE uint8_t *bytes = allocate(RELAY_BYTES, 1);
    int code = archive->stream_errno;
    for (ssize_t size;
         !code && (size = pread(fd, bytes, RELAY_BYTES, (off_t)archive->relayed_bytes)) > 0;) {
        code = fd_write_all(archive->stream.fd, bytes, (size_t)size);
        archive->relayed_bytes += (uint64_t)size;
    }
    pthread_mutex_lock(&archive->lock);
    archive->stream_errno = code;
    pthread_mutex_unlock(&archive->lock);
}

static struct error *store_in_stream(struct archive *archive, struct cut_segment *cut)
{
    relay(archive, cut->file.output.fd);
    series_file_close(&cut->file);
    announce(archive, NULL, archive->relayed_bytes);
    archive->relayed_bytes = 0;
    const int code = archive->stream_errno;
    return code ? error_system(code, "cannot write %s", archive->stream.description) : NULL;
}

static struct error *store_in_flight(struct archive *archive, struct cut_segment *cut)
{
    struct flight *flight = &archive->flight;
    const struct held_segment held = {cut->file.output.fd, cut->file.name.start_unix_ns,
                                      cut->length_ns, open_segment_bytes(cut->segment)};
    if (held.size_bytes) {
        flight_hold(flight, held);
        cut->file.output.fd = -1;
    }
    series_file_close(&cut->file);
    if (cut->end.reason == END_ROTATED || !flight->held.count)
        return NULL;
    struct flight_file file;
    TRY(flight_write(flight, cut->end.reason != END_TRIGGERED, &file));
    announce(archive, file.path, file.size_bytes);
    return NULL;
}

static struct error *write_to_end(struct cut_segment *cut)
{
    AUTO_ERROR struct error *error = open_segment_end(cut->segment, &cut->end);
    if (cut->spool)
        TRY(spool_finish(cut->spool, open_segment_writer(cut->segment), &cut->file));
    return TAKE(error);
}

static void store(struct archive *archive, struct cut_segment *cut)
{
    AUTO_ERROR struct error *unwritten = write_to_end(cut);
    if (!unwritten && archive_series(archive))
        output_file_add_sums(&cut->file.output, open_segment_writer(cut->segment),
                             archive->settings.disk_limit_bytes);
    AUTO_ERROR struct error *unstored = streams(archive)   ? store_in_stream(archive, cut)
                                        : rotates(archive) ? store_in_series(archive, cut)
                                                           : store_in_flight(archive, cut);
    open_segment_destroy(cut->segment);
    error_destroy(archive->failure);
    archive->failure = unwritten ? TAKE(unwritten) : TAKE(unstored);
    const bool goes_on = cut->end.reason == END_ROTATED || cut->end.reason == END_TRIGGERED;
    if (archive->failure && goes_on && !cut->has_failed && !archive->stream_errno)
        message("%s. The recording goes on", archive->failure->message);
    malloc_trim(0); /* the debug information that was read is many times what we otherwise need */
}

static void wait_for_work(struct archive *archive)
{
    const uint64_t due_ns = monotonic_ns() + POLL_NS;
    const struct timespec due = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)};
    if (archive->hook.paths.count || streams(archive))
        pthread_cond_timedwait(&archive->wake, &archive->lock, &due);
    else
        pthread_cond_wait(&archive->wake, &archive->lock);
}

static void *work(void *argument)
{
    struct archive *archive = argument;
    pthread_mutex_lock(&archive->lock);
    while (archive->backlog.count || !archive->stopping) {
        if (!archive->backlog.count)
            wait_for_work(archive);
        struct cut_segment cut =
            archive->backlog.count ? archive->backlog.items[0] : (struct cut_segment){0};
        const int present_fd = archive->present_fd;
        pthread_mutex_unlock(&archive->lock);
        if (cut.segment)
            store(archive, &cut);
        else if (present_fd >= 0)
            relay(archive, present_fd);
        hook_advance(&archive->hook);
        pthread_mutex_lock(&archive->lock);
        if (cut.segment)
            memmove(archive->backlog.items, archive->backlog.items + 1,
                    --archive->backlog.count * sizeof(cut));
    }
    pthread_mutex_unlock(&archive->lock);
    return NULL;
}

static struct error *start_thread(struct archive *archive)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const int code = pthread_create(&archive->thread, &attributes, work, archive);
    pthread_attr_destroy(&attributes);
    archive->has_thread = !code;
    return code ? error_system(code, "cannot start the thread that finishes files") : NULL;
}

struct error *archive_create(struct archive_settings settings, struct archive **created)
{
    const struct continuous_options *options = settings.options;
    struct archive *archive = *created = NEW(struct archive);
    *archive = (struct archive){settings, .present_fd = -1, .stream = OUTPUT_FILE_CLOSED};
    archive->hook = (struct hook){options->on_file, MAX(options->rotate_ns, HOOK_PATIENCE_NS)};
    pthread_mutex_init(&archive->lock, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&archive->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    if (!rotates(archive))
        TRY(flight_init(&archive->flight, settings.place, options->keep,
                        settings.disk_limit_bytes));
    else if (string_equal(settings.place.directory, "-"))
        TRY(output_file_open(&archive->stream, "-"));
    else /* an earlier run may have filled the disk */
        series_prune(&settings.place, options->keep, &archive->hook);
    return start_thread(archive);
}

static void stop_thread(struct archive *archive)
{
    pthread_mutex_lock(&archive->lock);
    archive->stopping = true;
    pthread_cond_signal(&archive->wake);
    pthread_mutex_unlock(&archive->lock);
    if (archive->has_thread)
        pthread_join(archive->thread, NULL);
    archive->has_thread = false;
}

void archive_destroy(struct archive *archive)
{
    if (!archive)
        return;
    stop_thread(archive);
    hook_finish(&archive->hook);
    if (!rotates(archive))
        flight_deinit(&archive->flight);
    error_destroy(output_file_close(&archive->stream));
    error_destroy(archive->failure);
    vector_deinit(&archive->backlog);
    pthread_cond_destroy(&archive->wake);
    pthread_mutex_destroy(&archive->lock);
    free(archive);
}

struct error *archive_open_file(struct archive *archive, uint64_t start_unix_ns,
                                struct series_file *file)
{
    if (archive_series(archive))
        return series_file_open(file, &archive->settings.place, start_unix_ns);
    *file = (struct series_file){OUTPUT_FILE_CLOSED, .name.start_unix_ns = start_unix_ns,
                                 .path = string_copy("the recording in memory")};
    file->output.fd = memfd_create("krecord-flight", MFD_CLOEXEC);
    if (file->output.fd < 0)
        return error_system(errno, "cannot hold the recording in memory");
    pthread_mutex_lock(&archive->lock);
    archive->present_fd = streams(archive) ? file->output.fd : -1;
    pthread_mutex_unlock(&archive->lock);
    return NULL;
}

void archive_add(struct archive *archive, struct cut_segment cut)
{
    pthread_mutex_lock(&archive->lock);
    vector_push(&archive->backlog, cut);
    archive->present_fd = -1;
    pthread_cond_signal(&archive->wake);
    pthread_mutex_unlock(&archive->lock);
}

bool archive_is_behind(struct archive *archive)
{
    pthread_mutex_lock(&archive->lock);
    const bool is_behind = archive->backlog.count >= ARCHIVE_BACKLOG_LIMIT;
    pthread_mutex_unlock(&archive->lock);
    return is_behind;
}

bool archive_has_lost_stream(struct archive *archive)
{
    pthread_mutex_lock(&archive->lock);
    const bool is_lost = archive->stream_errno;
    pthread_mutex_unlock(&archive->lock);
    return is_lost;
}

struct error *archive_finish(struct archive *archive, uint64_t *written_bytes)
{
    stop_thread(archive);
    *written_bytes = archive->written_bytes;
    return TAKE(archive->failure);
}
