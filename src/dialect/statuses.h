/*
 * The statuses of PodGroups and Queues, as Volcano's clients read them.
 *
 * What is read back must equal what was written, or it would be written for ever. A status that
 * someone else has garbled is no fault of its object: it only differs, and so is put right.
 */
#pragma once

#include "dialect/decoder.h"
#include "model/queue.h"

struct gang_status read_gang_status(struct decoder *decoder, const struct value *root);
struct queue_status read_queue_status(struct decoder *decoder, const struct value *root);

/* Merge patches, which the caller frees: of the PodGroup itself, and of the Queue's status. */
char *write_gang_status(const struct gang_spec *group, const struct gang_status *status);
char *write_queue_status(const struct queue_spec *queue, const struct queue_status *status);

/* The type and reason of the condition that says so. */
struct verdict_words {
    const char *type, *reason;
};
struct verdict_words verdict_words(enum gang_verdict verdict);
