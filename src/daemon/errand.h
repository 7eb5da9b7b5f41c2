/* Does the deeds of one round, stage by stage. */
#pragma once

#include "control/round.h"
#include "daemon/mirror.h"
#include "kube/writer.h"

enum errand_result {
    ERRAND_DONE,
    ERRAND_STALE, /* The cache was behind, or the server did not answer. It is worth no word. */
    ERRAND_REFUSED,
};

/* Set the first group and zero the rest. Must not move once it has started. */
struct errand {
    struct mirror *mirror;
    struct writer *writer;
    const char *owner_uid;         /* The subject's, which may go meanwhile. */
    bool is_retry;                 /* Several rounds in a row have failed. */
    void (*on_end)(void *context); /* May free the errand. */
    void *context;
    struct round round;

    size_t stage, unanswered;
    enum errand_result result;
    const struct deed *refused; /* The first in the round's order. */
    struct notice refusal;
};

void errand_start(struct errand *errand); /* The round must have some deed. */

/* Of one that has failed: whether it had got past round_commit(). */
bool errand_has_committed(const struct errand *errand);
