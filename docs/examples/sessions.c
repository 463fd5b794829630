/* Serves logins for two seconds. A refused one forgets to free its session. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REQUESTS 6000
#define REQUESTS_PER_MS 3
#define CACHE_PAGES 500

struct session {
    int user;
    char buffer[32768];
};

static char *cache[CACHE_PAGES];

/* It fills up, and then stays level. */
__attribute__((noinline)) void cache_page(int request)
{
    char **slot = &cache[request % CACHE_PAGES];
    free(*slot);
    *slot = calloc(1, 16384);
}

__attribute__((noinline)) struct session *open_session(int user)
{
    struct session *session = malloc(sizeof(*session));
    session->user = user;
    memset(session->buffer, ' ', sizeof(session->buffer));
    return session;
}

__attribute__((noinline)) int log_in(int user)
{
    struct session *session = open_session(user);
    if (session->user % 2)
        return 0; /* refused */
    free(session);
    return 1;
}

static long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(void)
{
    const long start_ms = now_ms();
    int accepted = 0;
    for (int request = 0; request < REQUESTS; request++) {
        while (now_ms() - start_ms < request / REQUESTS_PER_MS)
            usleep(5000);
        cache_page(request);
        accepted += log_in(request);
    }
    printf("%d logins accepted\n", accepted);
    return 0;
}
