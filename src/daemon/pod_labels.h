/*
 * Labels bound pods with their node. A Binding's labels reach the pod only on some servers, so this
 * is a write of its own. It costs the server as much as a bind, so it waits while binds keep
 * coming.
 */
#pragma once

#include <stdint.h>

#include "base/list.h"

struct actions;
struct pod;

struct label_queue {
    struct list waiting;
    int64_t last_bind_ms;
};

void pod_labels_note_bind(struct actions *actions, const struct pod *pod);

/* Queues the pods that an earlier leader bound and did not get to label. */
void pod_labels_catch_up(struct actions *actions);

int64_t pod_labels_tick(struct actions *actions);
void label_queue_free(struct label_queue *queue);
