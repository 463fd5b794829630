/*
 * Loses some blocks, and keeps others in every place where a pointer can be. The functions' names
 * say which. With an argument, it exits from a thread.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))

struct node {
    struct node *next;
    char text[40];
};

static void *volatile global, *volatile inner, *volatile freed_at_exit;
static __thread void *volatile of_thread;
static sem_t started;

static inline void *used(void *block)
{
    __asm__ volatile("" : "+r"(block) : : "memory");
    return block;
}

static APART void lose_plainly(void)
{
    static const char secret[] = "a secret that must not be recorded";
    for (int i = 0; i < 1000; i++)
        used(memcpy(used(malloc(100)), secret, sizeof(secret)));
}

static APART struct node *lose_chain(int length)
{
    struct node *head = NULL;
    while (length--) {
        struct node *node = calloc(1, sizeof(*node));
        node->next = head;
        head = used(node);
    }
    return head;
}

static APART void lose_ring(void)
{
    struct node *first = calloc(1, sizeof(*first));
    first->next = calloc(1, sizeof(*first));
    first->next->next = used(first);
    used(NULL);
}

static APART void lose_behind_freed(void)
{
    void **owner = used(calloc(8, sizeof(void *)));
    owner[5] = calloc(1, 333);
    free(used(owner));
}

static APART void lose_large(void)
{
    used(malloc(1 << 20));
}

static APART void *lose_in_thread(void *unused)
{
    of_thread = calloc(1, 77);
    return unused;
}

/* Its last eight bytes are where glibc's next chunk begins. */
static APART void lose_last(void)
{
    used(calloc(1, 50008));
}

static APART void keep_everywhere(void)
{
    pthread_key_t key;
    void **large = global = calloc(1, 1 << 20);
    large[100000] = malloc(11);
    large[7] = malloc(0);
    inner = (char *)used(calloc(1, 24)) + 16;
    of_thread = malloc(12);
    pthread_key_create(&key, NULL);
    pthread_setspecific(key, calloc(1, 13));
    void **mapped = mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mapped[70000] = malloc(14);
    freed_at_exit = malloc(15);
}

static APART void *keep_on_stack(void *given)
{
    void *volatile own = malloc(16), *volatile borrowed = given;
    sem_post(&started);
    sleep(100);
    puts("the sleep was cut short");
    return own ?: borrowed;
}

static APART void keep_by_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, keep_on_stack, malloc(17));
    sem_wait(&started);
}

static APART void *keep_while_exiting(void *unused)
{
    void *volatile held = malloc(18);
    exit(held == unused);
}

__attribute__((destructor)) static void free_late(void)
{
    void *block = freed_at_exit;
    freed_at_exit = NULL;
    free(block);
}

static APART void wipe_stack(void)
{
    char room[16384];
    used(memset(used(room), 0, sizeof(room)));
}

int main(int argc, char **argv)
{
    pthread_t thread;
    sem_init(&started, 0, 0);
    keep_everywhere();
    keep_by_thread();
    pthread_create(&thread, NULL, lose_in_thread, NULL);
    pthread_join(thread, NULL);
    lose_plainly(), lose_chain(10), lose_ring(), lose_behind_freed(), lose_large();
    printf("done\n");
    lose_last();
    if (argc == 1)
        return 0;
    wipe_stack();
    pthread_attr_t fresh_stack;
    pthread_attr_init(&fresh_stack);
    pthread_attr_setstacksize(&fresh_stack, 64 << 10);
    pthread_create(&thread, &fresh_stack, keep_while_exiting, argv);
    pthread_join(thread, NULL);
}
