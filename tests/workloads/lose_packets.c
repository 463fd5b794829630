/*
 * lose_packets SCENE ADDRESS COUNT [mended]: loses a known number of packets, on port 7000.
 * With HOLD=FILE it makes FILE.open once its sockets are, waits for FILE.go before it sends, and
 * for FILE.end before it exits.
 */
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/tcp.h>

#define SMALL_BACKLOG 2
#define MOST_CLIENTS 500

static struct addrinfo *address;
static bool mended;
static char message[1000] = "the contents of a packet";

static int must(long result, const char *what)
{
    if (result < 0) {
        perror(what);
        exit(1);
    }
    return (int)result;
}

static void hold(const char *step, bool waits)
{
    char path[4096];
    if (!getenv("HOLD"))
        return;
    snprintf(path, sizeof(path), "%s.%s", getenv("HOLD"), step);
    if (!waits)
        close(must(creat(path, 0644), path));
    while (access(path, F_OK) != 0)
        usleep(10000);
}

static void begin(void)
{
    hold("open", false);
    hold("go", true);
}

static void end(void)
{
    fflush(stdout);
    hold("done", false);
    hold("end", true);
}

static int open_socket(int type)
{
    return must(socket(address->ai_family, type, 0), "socket");
}

static int open_server(int type)
{
    const int fd = open_socket(type);
    must(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), "SO_REUSEADDR");
    must(bind(fd, address->ai_addr, address->ai_addrlen), "bind");
    return fd;
}

/* Only sends. What becomes of the datagrams is the test's to say. */
static void send_datagrams(int count)
{
    const int sender = open_socket(SOCK_DGRAM);
    for (int i = 0; i < count; i++)
        sendto(sender, message, sizeof(message), 0, address->ai_addr, address->ai_addrlen);
}

/* A burst that nobody reads until it is over. Prints how many did not arrive. */
static void burst(int count)
{
    const int receiver = open_server(SOCK_DGRAM);
    const int buffer_bytes = mended ? 2000 * count : 4096;
    must(setsockopt(receiver, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof(int)), "SO_RCVBUF");
    begin();
    send_datagrams(count);
    while (poll(&(struct pollfd){receiver, POLLIN, 0}, 1, 50) > 0)
        count -= recv(receiver, message, sizeof(message), 0) > 0;
    printf("%d\n", count);
}

/* Clients that all come at once. With `serves` it goes on until each has been accepted. */
static void connect_all(int count, bool serves)
{
    const int listener = open_server(SOCK_STREAM);
    must(listen(listener, mended ? count : SMALL_BACKLOG), "listen");
    begin();
    for (int i = 0; i < count && i < MOST_CLIENTS; i++) {
        const int client = open_socket(SOCK_STREAM | SOCK_NONBLOCK);
        if (connect(client, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS)
            must(-1, "connect");
        if (!serves && i > SMALL_BACKLOG && !mended)
            close(client); /* or it would try again */
    }
    for (int i = 0; serves && i < count; i++)
        must(accept(listener, NULL, NULL), "accept");
}

static void rush(int count)
{
    connect_all(count, false);
}

static void serve(int count)
{
    connect_all(count, true);
}

/* Sends COUNT messages to a port that is open already. Prints the socket's retransmissions. */
static void upload(int count)
{
    const int fd = open_socket(SOCK_STREAM);
    must(connect(fd, address->ai_addr, address->ai_addrlen), "connect");
    for (int i = 0; i < count; i++)
        must(write(fd, message, sizeof(message)), "write");
    must(shutdown(fd, SHUT_WR), "shutdown");
    must(read(fd, message, 1), "read");
    struct tcp_info facts;
    must(getsockopt(fd, IPPROTO_TCP, TCP_INFO, &facts, &(socklen_t){sizeof(facts)}), "TCP_INFO");
    printf("%u\n", facts.tcpi_total_retrans);
}

/* Takes COUNT uploads. */
static void sink(int count)
{
    const int listener = open_server(SOCK_STREAM);
    must(listen(listener, count), "listen");
    hold("open", false);
    for (int i = 0; i < count; i++) {
        const int fd = must(accept(listener, NULL, NULL), "accept");
        while (read(fd, message, sizeof(message)) > 0)
            continue;
        close(fd);
    }
}

static const struct {
    const char *name;
    void (*play)(int count);
} scenes[] = {{"burst", burst}, {"send", send_datagrams}, {"rush", rush},
              {"serve", serve}, {"upload", upload},       {"sink", sink}};

int main(int argc, char **argv)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST};
    mended = argc > 4;
    for (size_t i = 0; argc > 3 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (strcmp(argv[1], scenes[i].name) != 0 || getaddrinfo(argv[2], "7000", &hints, &address))
            continue;
        scenes[i].play(atoi(argv[3]));
        end();
        return 0;
    }
    fprintf(stderr, "usage: lose_packets SCENE ADDRESS COUNT [mended]\n");
    return 2;
}
