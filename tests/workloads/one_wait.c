/* Takes the_lock twice; the second thread has to wait for it. */
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t the_lock = PTHREAD_MUTEX_INITIALIZER;

static void *take(void *unused)
{
    pthread_mutex_lock(&the_lock);
    pthread_mutex_unlock(&the_lock);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&the_lock);
    pthread_create(&thread, NULL, take, NULL);
    /* glibc makes the word 2 once a thread is waiting. */
    while (__atomic_load_n(&the_lock.__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    usleep(20000);
    pthread_mutex_unlock(&the_lock);
    return pthread_join(thread, NULL);
}
