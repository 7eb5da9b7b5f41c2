/*
 * Makes RSA keys for SSH. One takes a tenth of a second, so each is made by a thread of its own,
 * which shares nothing and hands the key over as it ends.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "control/ssh_key.h"

/* All zero is idle. */
struct key_maker {
    pthread_t thread;
    bool is_busy;
};

/* Starts on a key if it has not. Returns it once it is made, for the caller to free; else NULL. */
struct ssh_key *key_maker_poll(struct key_maker *maker);
void key_maker_free(struct key_maker *maker); /* Waits for a key that is being made. */

void ssh_key_free(struct ssh_key *key); /* Accepts NULL. */
