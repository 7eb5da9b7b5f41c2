#include "node/roll.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"

#define LIST_METHOD "/v1.PodResourcesLister/List"
#define RETRY_FIRST_MS 5 /* The kubelet answers 100 calls a second, and refuses more. */
#define RETRY_MOST_MS 500
#define ANSWER_MOST_MS (3 * SECOND_MS)
#define IDLE_PAUSE_MS (10 * SECOND_MS)

uint64_t roll_refresh(struct roll *roll)
{
    if (!roll->call && !roll->failures)
        roll->due_ms = 0;
    return ++roll->wanted;
}

static void read_checkpoint(struct roll *roll)
{
    struct buf text = {0};
    struct err err;
    roll->checkpoint = NULL;
    if (file_read_text(roll->checkpoint_path, &text, &err))
        roll->checkpoint =
            value_get(document_parse(&roll->document, buf_text(&text), text.length, &err), "Data");
    buf_free(&text);
}

static void take_answer(struct roll *roll, int64_t now_ms)
{
    err_set(&roll->failure, "it does not answer");
    Kubelet__Pods *pods = grpc_is_over(roll->call)
                              ? grpc_read(roll->call, &kubelet__pods__descriptor, &roll->failure)
                              : NULL;
    grpc_call_free(&roll->call);
    if (!pods) {
        err_prefix(&roll->failure, "the kubelet's pod-resources service failed");
        roll->failures += roll->failures < INT32_MAX;
        roll->failing_since_ms = roll->failing_since_ms ? roll->failing_since_ms : now_ms;
        roll->due_ms = now_ms + doubling_delay(RETRY_FIRST_MS, RETRY_MOST_MS, roll->failures);
        return;
    }
    grpc_message_free(roll->pods);
    roll->pods = pods;
    read_checkpoint(roll);
    roll->taken = roll->asked;
    roll->failures = 0;
    roll->failing_since_ms = 0;
    roll->due_ms = roll->taken < roll->wanted ? now_ms : now_ms + IDLE_PAUSE_MS;
}

int64_t roll_tick(struct roll *roll)
{
    int64_t now_ms = loop_now_ms();
    if (roll->call && (grpc_is_over(roll->call) || now_ms >= roll->due_ms))
        take_answer(roll, now_ms);
    if (!roll->call && now_ms >= roll->due_ms) {
        const Kubelet__Empty request = KUBELET__EMPTY__INIT;
        roll->call = grpc_invoke(roll->loop, roll->socket, LIST_METHOD, &request.base);
        roll->asked = roll->wanted;
        roll->due_ms = grpc_is_over(roll->call) ? now_ms : now_ms + ANSWER_MOST_MS;
    }
    return roll->due_ms;
}

void roll_free(struct roll *roll)
{
    grpc_call_free(&roll->call);
    grpc_message_free(roll->pods);
    document_free(&roll->document);
}

const Kubelet__Container *roll_container(const Kubelet__Pod *pod, const char *name)
{
    for (size_t i = 0; i < pod->n_containers; i++) {
        if (text_equal(pod->containers[i]->name, name))
            return pod->containers[i];
    }
    return NULL;
}

/* Two choices never overlap in part, so one id speaks for all. That keeps a call with thousands of
 * them cheap. */
size_t roll_count_ids(const Kubelet__Container *container, const char *resource,
                      const Kubelet__Choice *among)
{
    size_t count = 0;
    bool meets = !among;
    for (size_t i = 0; container && i < container->n_devices; i++) {
        const Kubelet__Devices *devices = container->devices[i];
        const struct strings ids = {(const char **)devices->ids, devices->n_ids};
        if (!text_equal(devices->resource, resource))
            continue;
        count += ids.count;
        meets = meets || (among->n_ids && strings_contain(ids, among->ids[0]));
    }
    return meets ? count : 0;
}

bool roll_has_checkpointed(const struct roll *roll, const char *uid, const char *container,
                           const char *resource)
{
    VALUE_FOR_EACH (entry, value_get(roll->checkpoint, "PodDeviceEntries")) {
        if (text_equal(value_get_text(entry, "PodUID"), uid) &&
            text_equal(value_get_text(entry, "ContainerName"), container) &&
            text_equal(value_get_text(entry, "ResourceName"), resource))
            return true;
    }
    return false;
}
