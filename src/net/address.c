#include "net/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/text.h"

#define MAPPED_IPV4_PREFIX "::ffff:"

bool address_is_valid(const char *address)
{
    const char *colon = strrchr(address, ':');
    int64_t port;
    return colon && text_to_int(colon + 1, &port) && port >= 0 && port <= UINT16_MAX;
}

const char *address_host(const char *address, struct arena *arena)
{
    const char *colon = strrchr(address, ':');
    int length = (int)(colon - address);
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    return bracketed ? arena_printf(arena, "%.*s", length - 2, address + 1)
                     : arena_printf(arena, "%.*s", length, address);
}

bool host_is_loopback(const char *host)
{
    struct in_addr address;
    if (text_starts_with(host, MAPPED_IPV4_PREFIX))
        host += strlen(MAPPED_IPV4_PREFIX);
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return text_equal(host, "localhost") || text_equal(host, "::1") || text_equal(host, "[::1]");
}

bool address_is_loopback(const char *address)
{
    struct arena arena = {0};
    bool is_loopback = host_is_loopback(address_host(address, &arena));
    arena_free(&arena);
    return is_loopback;
}

bool peer_is_loopback(int socket)
{
    struct sockaddr_storage peer;
    socklen_t length = sizeof peer;
    char host[NI_MAXHOST];
    return getpeername(socket, (struct sockaddr *)&peer, &length) == 0 &&
           getnameinfo((struct sockaddr *)&peer, length, host, sizeof host, NULL, 0,
                       NI_NUMERICHOST) == 0 &&
           host_is_loopback(host);
}

static struct evconnlistener *listen_at(struct loop *loop, const char *host, const char *port,
                                        struct err *err)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    int problem = getaddrinfo(host, port, &hints, &found);
    if (problem) {
        err_set(err, "%s", gai_strerror(problem));
        return NULL;
    }
    unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    struct evconnlistener *listener = NULL;
    for (const struct addrinfo *at = found; at && !listener; at = at->ai_next)
        listener = evconnlistener_new_bind(loop->base, NULL, NULL, flags, SOMAXCONN, at->ai_addr,
                                           (int)at->ai_addrlen);
    if (!listener)
        err_set(err, "%s", strerror(errno));
    freeaddrinfo(found);
    return listener;
}

struct evconnlistener *address_listen(struct loop *loop, const char *address, struct err *err)
{
    struct arena arena = {0};
    const char *host = address_host(address, &arena);
    const char *port = strrchr(address, ':') + 1;
    struct evconnlistener *listener = listen_at(loop, text_or(host, "::"), port, err);
    if (!listener && !*host)
        listener = listen_at(loop, "0.0.0.0", port, err);
    arena_free(&arena);
    if (!listener) {
        err_prefix(err, "cannot listen on %s", address);
        return NULL;
    }
    /* Connections inherit this. An answer in two TLS records would wait 40 ms without it. */
    const int on = 1;
    setsockopt(evconnlistener_get_fd(listener), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return listener;
}

int address_port_of(struct evconnlistener *listener)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } own = {.v6 = {0}};
    socklen_t length = sizeof own;
    CHECK(getsockname(evconnlistener_get_fd(listener), &own.any, &length) == 0);
    return ntohs(own.any.sa_family == AF_INET ? own.v4.sin_port : own.v6.sin6_port);
}
