/*
 * Input and output whose counts are known, in the current directory: io_scenes SCENE [mended].
 * Each scene's calls come from a function of its name.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

#define SCENE static __attribute__((noipa)) void
#define MUST(call)         \
    do {                   \
        if (!(call)) {     \
            perror(#call); \
            exit(1);       \
        }                  \
    } while (0)
#define CHUNK_BYTES (4 << 20)

static bool mended;
static char data[65536] __attribute__((aligned(4096)));

static int create(const char *name, int flags)
{
    const int fd = open(name, O_RDWR | O_CREAT | O_TRUNC | flags, 0600);
    MUST(fd >= 0);
    return fd;
}

/* It opens "early", makes the file "ready", and goes on when "go" is there. */
SCENE descriptors(void)
{
    const int early = create("early", 0);
    close(create("ready", 0));
    while (access("go", F_OK) != 0)
        usleep(1000);
    for (int i = 0; i < 1000; i++)
        MUST(write(early, data, 100) == 100);
    const int copy = dup(early);
    close(early);
    MUST(pwrite(copy, data, 7, 0) == 7);
    const int reused = create("reused", 0);
    MUST(reused == early);
    MUST(writev(reused, (struct iovec[]){{data, 30}, {data, 3}}, 2) == 33);
    MUST(dup2(copy, reused) == reused);
    MUST(pread(reused, data, sizeof(data), 100000 - 11) == 11);
    MUST(rename("early", "renamed") == 0 && write(copy, data, 5) == 5);
}

static int bind_loopback(int type, struct sockaddr_in *address)
{
    socklen_t size = sizeof(*address);
    *address = (struct sockaddr_in){AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = socket(AF_INET, type, 0);
    MUST(bind(fd, (void *)address, size) == 0 && getsockname(fd, (void *)address, &size) == 0);
    return fd;
}

SCENE use_tcp(int file)
{
    struct sockaddr_in address;
    const int listener = bind_loopback(SOCK_STREAM, &address);
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    MUST(listen(listener, 1) == 0 && connect(client, (void *)&address, sizeof(address)) == 0);
    const int server = accept(listener, NULL, NULL);
    MUST(recv(server, data, 1, MSG_DONTWAIT) < 0);
    MUST(send(client, data, 300, 0) == 300 && sendfile(client, file, &(off_t){0}, 200) == 200);
    MUST(recv(server, data, 1, MSG_PEEK) == 1 && recv(server, data, 500, MSG_WAITALL) == 500);
    dprintf(STDOUT_FILENO, "%u\n", ntohs(address.sin_port));
}

SCENE use_udp(void)
{
    struct sockaddr_in address;
    const int receiver = bind_loopback(SOCK_DGRAM, &address);
    const int sender = socket(AF_INET, SOCK_DGRAM, 0);
    struct iovec pieces[] = {{data, 100}, {data, 100}};
    struct mmsghdr messages[] = {{{.msg_iov = pieces, .msg_iovlen = 1}},
                                 {{.msg_iov = pieces + 1, .msg_iovlen = 1}}};
    for (size_t size = 20; size <= 21; size++)
        MUST(sendto(sender, data, size, 0, (void *)&address, sizeof(address)) > 0);
    MUST(recvmmsg(receiver, messages, 2, 0, NULL) == 2);
    dprintf(STDOUT_FILENO, "%u\n", ntohs(address.sin_port));
}

SCENE use_unix(void)
{
    const struct sockaddr_un address = {AF_UNIX, "socket"};
    const int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    MUST(bind(listener, (const void *)&address, sizeof(address)) == 0 && listen(listener, 1) == 0);
    MUST(connect(client, (const void *)&address, sizeof(address)) == 0);
    MUST(write(client, data, 9) == 9 && read(accept(listener, NULL, NULL), data, 99) == 9);
}

SCENE use_pipe(void)
{
    int ends[2];
    MUST(pipe(ends) == 0 && write(ends[1], data, 64) == 64 && read(ends[0], data, 99) == 64);
}

/* It prints its TCP and UDP ports. */
SCENE kinds(void)
{
    const int file = create("file", 0), journal = create("journal", O_DSYNC);
    for (int i = 0; i < 10; i++)
        MUST(write(file, data, 10) == 10 && write(file, data, 4000) == 4000);
    MUST(fsync(file) == 0 && write(journal, data, 50) == 50);
    use_tcp(file);
    use_udp();
    use_unix();
    use_pipe();
    MUST(mmap(NULL, 50, PROT_READ, MAP_SHARED, journal, 0) != MAP_FAILED);
}

SCENE uring(void)
{
    unsigned parameters[30] = {0};
    MUST(syscall(425, 1, parameters) >= 0);
}

static void *write_often(void *fd)
{
    for (int i = 0; i < 50000; i++)
        MUST(pwrite(*(int *)fd, data, 3, 0) == 3);
    return NULL;
}

SCENE threads(void)
{
    int fd = create("shared", 0);
    pthread_t others[4];
    for (int i = 0; i < 4; i++)
        MUST(pthread_create(&others[i], NULL, write_often, &fd) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(others[i], NULL);
}

SCENE many_files(void)
{
    for (int i = 0; i < 10000; i++) {
        char name[16];
        snprintf(name, sizeof(name), "many-%d", i);
        const int fd = create(name, 0);
        MUST(write(fd, data, 2) == 2 && close(fd) == 0 && unlink(name) == 0);
    }
}

SCENE small(void)
{
    FILE *log = fdopen(create("log", 0), "w");
    for (int i = 0; i < 300000; i++) {
        fprintf(log, "record %d\n", i);
        if (!mended)
            fflush(log); /* small waits */
    }
    fclose(log);
}

SCENE synced(void)
{
    const int fd = create("journal", 0);
    for (int i = 1; i <= 1000; i++) {
        MUST(write(fd, data, 100) == 100);
        if (!mended || i % 250 == 0)
            MUST(fdatasync(fd) == 0); /* synced waits */
    }
}

SCENE direct(void)
{
    const int fd = create("direct", O_DIRECT);
    MUST(write(fd, data, 4096) == 4096);
    for (int i = 0; i < 200; i++)
        MUST(pread(fd, data, 4096, 0) == 4096);
}

static void *read_again(void *unused)
{
    const int fd = open("table", O_RDONLY | (mended ? 0 : O_DIRECT));
    void *chunk = aligned_alloc(4096, CHUNK_BYTES);
    for (int i = 0; i < 40; i++)
        MUST(pread(fd, chunk, CHUNK_BYTES, 0) == CHUNK_BYTES);
    free(chunk);
    return unused;
}

/* Each thread reads one table over and over, past the page cache. */
SCENE crowded(void)
{
    const int fd = create("table", 0);
    for (size_t done = 0; done < CHUNK_BYTES; done += sizeof(data))
        MUST(write(fd, data, sizeof(data)) == sizeof(data));
    MUST(fsync(fd) == 0);
    pthread_t others[32];
    for (int i = 0; i < 32; i++)
        MUST(pthread_create(&others[i], NULL, read_again, NULL) == 0);
    for (int i = 0; i < 32; i++)
        pthread_join(others[i], NULL);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"descriptors", descriptors}, {"kinds", kinds},           {"uring", uring},
                  {"threads", threads},         {"many_files", many_files}, {"small", small},
                  {"synced", synced},           {"direct", direct},         {"crowded", crowded}};
    /* Spelled backwards, so that only what was read or written has it. */
    for (size_t i = 0; i < sizeof(data); i++)
        data[i] = "TERCES"[5 - i % 6];
    mended = count > 2;
    for (size_t i = 0; count > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (strcmp(arguments[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
