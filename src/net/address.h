/* Addresses to listen on: HOST:PORT, [HOST]:PORT, or :PORT for every address. */
#pragma once

#include "base/arena.h"
#include "base/err.h"
#include "net/loop.h"

bool address_is_valid(const char *address);

/* The rest are for a valid one. */
const char *address_host(const char *address, struct arena *arena); /* Without brackets. */
bool address_is_loopback(const char *address);
struct evconnlistener *address_listen(struct loop *loop, const char *address, struct err *err);
int address_port_of(struct evconnlistener *listener);

bool host_is_loopback(const char *host); /* With or without brackets. */
bool peer_is_loopback(int socket);
