#include "record/continuous/spool.h"

#include "common/base/clock.h"
#include "common/base/file.h"

#include <errno.h>
#include <pthread.h>

#define WAITING_LIMIT_BYTES (64 * MIB)

struct spooled_chunk {
    struct buffer bytes;
    uint64_t clock_ns;
};
typedef VECTOR(struct spooled_chunk) spooled_chunk_vector;

struct spool {
    const struct series *series;
    struct series_file file; /* the thread's */
    pthread_t thread;
    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t changed;
    spooled_chunk_vector waiting;
    uint64_t unstored_bytes;
    uint64_t stored_clock_ns;
    struct error *failure;
    bool is_finishing;
};

/* Under the lock, which it lets go while it waits for the disk. */
static void store_chunk(struct spool *spool, const struct spooled_chunk *chunk)
{
    pthread_mutex_unlock(&spool->lock);
    const int code = fd_write_all(spool->file.output.fd, chunk->bytes.data, chunk->bytes.size);
    pthread_mutex_lock(&spool->lock);
    if (code) {
        spool->failure = error_system(code, "cannot write %s", spool->file.path);
    } else {
        spool->unstored_bytes -= chunk->bytes.size;
        spool->stored_clock_ns = chunk->clock_ns;
    }
    pthread_cond_broadcast(&spool->changed);
}

static void store_waiting(struct spool *spool)
{
    AUTO_VECTOR spooled_chunk_vector chunks = spool->waiting;
    spool->waiting = (spooled_chunk_vector){0};
    VECTOR_EACH (chunk, &chunks) {
        if (!spool->failure)
            store_chunk(spool, chunk);
        buffer_deinit(&chunk->bytes);
    }
}

static void *work(void *argument)
{
    struct spool *spool = argument;
    struct error *error =
        spool->file.output.fd < 0 ? series_file_make(&spool->file, spool->series) : NULL;
    pthread_mutex_lock(&spool->lock);
    spool->failure = error;
    pthread_cond_broadcast(&spool->changed);
    while (spool->waiting.count || !spool->is_finishing) {
        if (spool->waiting.count)
            store_waiting(spool);
        else
            pthread_cond_wait(&spool->changed, &spool->lock);
    }
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

static void destroy(struct spool *spool)
{
    pthread_cond_destroy(&spool->changed);
    pthread_mutex_destroy(&spool->lock);
    vector_deinit(&spool->waiting);
    free(spool);
}

struct spool *spool_start(const struct series *series, const struct series_file *file)
{
    struct spool *spool = NEW(struct spool);
    *spool = (struct spool){series, *file, .stored_clock_ns = monotonic_ns()};
    pthread_mutex_init(&spool->lock, NULL);
    pthread_cond_init(&spool->changed, NULL);
    if (pthread_create(&spool->thread, NULL, work, spool) != 0)
        destroy(TAKE(spool));
    return spool;
}

static int failure_code(const struct spool *spool)
{
    return spool->failure ? spool->failure->system_code ?: EIO : 0;
}

static int take_chunk(void *context, struct bytes bytes)
{
    struct spool *spool = context;
    pthread_mutex_lock(&spool->lock);
    while (!spool->failure && spool->unstored_bytes >= WAITING_LIMIT_BYTES)
        pthread_cond_wait(&spool->changed, &spool->lock);
    const int code = failure_code(spool);
    if (!code) {
        vector_push(&spool->waiting, (struct spooled_chunk){.clock_ns = monotonic_ns()});
        buffer_append(&vector_last(&spool->waiting)->bytes, bytes.data, bytes.size);
        spool->unstored_bytes += bytes.size;
        pthread_cond_broadcast(&spool->changed);
    }
    pthread_mutex_unlock(&spool->lock);
    return code;
}

void spool_serve(struct spool *spool, struct writer *writer)
{
    writer_divert(writer, take_chunk, spool);
}

struct error *spool_failure(struct spool *spool, uint64_t *stored_clock_ns)
{
    pthread_mutex_lock(&spool->lock);
    struct error *copy = spool->failure ? error_failed("%s", spool->failure->message) : NULL;
    *stored_clock_ns = spool->stored_clock_ns;
    pthread_mutex_unlock(&spool->lock);
    return copy;
}

struct error *spool_finish(struct spool *spool, struct writer *writer, struct series_file *file)
{
    pthread_mutex_lock(&spool->lock);
    spool->is_finishing = true;
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    pthread_join(spool->thread, NULL);
    *file = spool->file;
    writer_end_diversion(writer, file->output.fd, spool->unstored_bytes);
    struct error *failure = spool->failure;
    destroy(spool);
    return failure;
}
