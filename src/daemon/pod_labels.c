#include "daemon/pod_labels.h"

#include "base/number.h"
#include "daemon/actions.h"
#include "dialect/records.h"
#include "dialect/writes.h"

#define BINDS_PAUSE_MS 200
#define WAIT_MOST_MS MINUTE_MS

struct unlabelled {
    char *uid;
    int64_t overdue_ms;
    struct link in_queue;
};

static struct unlabelled *as_unlabelled(const struct link *link)
{
    return CONTAINER_OF(link, struct unlabelled, in_queue);
}

static void unlabelled_free(struct unlabelled *entry)
{
    free(entry->uid);
    free(entry);
}

static void enqueue_if_needed(struct actions *actions, const struct pod *pod)
{
    if (!record_lacks_label(pod))
        return;
    struct unlabelled *entry = mem_alloc(1, sizeof *entry);
    entry->uid = mem_strdup(pod->object.key);
    entry->overdue_ms = platform_now_ms(actions->platform) + WAIT_MOST_MS;
    list_append(&actions->labels.waiting, &entry->in_queue);
}

void pod_labels_note_bind(struct actions *actions, const struct pod *pod)
{
    actions->labels.last_bind_ms = platform_now_ms(actions->platform);
    enqueue_if_needed(actions, pod);
}

void pod_labels_catch_up(struct actions *actions)
{
    const struct ledger *ledger = &actions->sched->ledger;
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        LIST_FOR_EACH (link, &ledger->nodes.items[slot]->pods) {
            if (pod_on_node(link)->node_name)
                enqueue_if_needed(actions, pod_on_node(link));
        }
    }
}

static void label_if_needed(struct actions *actions, const char *uid)
{
    const struct pod *pod = ledger_pod(&actions->sched->ledger, uid);
    if (pod && pod->node && record_lacks_label(pod))
        actions_patch_pod(actions, pod, "label", URGENCY_STATUS,
                          write_label(pod->object.uid, NODE_LABEL, pod->node->name));
}

/* The writer gets only what it has room for, so that the rest can wait again if binds resume. */
int64_t pod_labels_tick(struct actions *actions)
{
    struct label_queue *queue = &actions->labels;
    int64_t now_ms = platform_now_ms(actions->platform);
    while (queue->waiting.first && writer_has_room(actions->writer, URGENCY_STATUS)) {
        int64_t due_ms = min64(queue->last_bind_ms + BINDS_PAUSE_MS,
                               as_unlabelled(queue->waiting.first)->overdue_ms);
        if (now_ms < due_ms)
            return due_ms;
        struct unlabelled *entry = as_unlabelled(list_pop(&queue->waiting));
        label_if_needed(actions, entry->uid);
        unlabelled_free(entry);
    }
    return NEVER;
}

void label_queue_free(struct label_queue *queue)
{
    struct link *link;
    while ((link = list_pop(&queue->waiting)))
        unlabelled_free(as_unlabelled(link));
}
