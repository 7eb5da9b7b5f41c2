/* Keeps a user's token and certificate current: rereads their files, or reruns their plugin. */
#pragma once

#include "kube/config.h"
#include "net/http_client.h"
#include "net/subprocess.h"

struct credentials {
    const struct kube_config *config;
    bool ready; /* There is something to send, be it expired. */
    char *authorization, *certificate_pem, *key_pem;

    int64_t refreshed_ms, refresh_ms; /* When it was last tried, and is next due. */
    int failures;
    struct subprocess plugin;
};

/* Fails if a file cannot be read. A plugin is first run by the tick. Free it either way. */
bool credentials_init(struct credentials *credentials, const struct kube_config *config,
                      struct err *err);
void credentials_free(struct credentials *credentials);
int64_t credentials_tick(struct credentials *credentials);

/* Call when the server has refused them. */
void credentials_doubt(struct credentials *credentials);

/* Borrowed until the next tick. */
struct http_identity credentials_identity(const struct credentials *credentials);
