#include "daemon/own_node.h"

#include "base/buf.h"
#include "base/log.h"
#include "base/number.h"

#define REPEAT_FIRST_MS 250
#define REPEAT_MOST_MS MINUTE_MS
#define REPEATS_BEFORE_WARNING 5

static void show(struct own_node *node, json_t *shown)
{
    json_decref(node->shown);
    node->shown = shown;
    node->has_news = true;
}

static void on_begin_list(void *context)
{
    ((struct own_node *)context)->is_listed = false;
}

static void on_end_list(void *context)
{
    struct own_node *node = context;
    if (node->is_listed)
        return;
    log_warn("there is no node %s; waiting for it", text_excerpt(node->name).text);
    show(node, NULL);
}

static void on_put(void *context, const struct value *object)
{
    static const char *const kept[] = {"uid", "resourceVersion", "labels", "annotations"};
    struct own_node *node = context;
    json_t *shown = json_pack("{s:o}", "capacity",
                              json_copy_object(value_get(value_get(object, "status"), "capacity")));
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        const struct value *member = value_get(value_get(object, "metadata"), kept[i]);
        json_with(shown, kept[i], member ? json_from_value(member) : NULL);
    }
    node->is_listed = true;
    show(node, shown);
}

static void on_remove(void *context, const struct value *object)
{
    (void)object;
    show(context, NULL);
}

void own_node_init(struct own_node *node, struct writer *writer, const char *name,
                   int64_t watch_timeout_s)
{
    *node = (struct own_node){writer, name, .selector = text_printf("metadata.name=%s", name)};
    const struct watch_options watching = {
        .target = {"v1", .resource = "nodes"},
        .field_selector = node->selector,
        .lane = LANE_WATCH,
        .timeout_s = watch_timeout_s,
        .sink = {on_begin_list, on_end_list, on_put, on_remove, node},
    };
    watch_init(&node->watch, writer->platform, &watching);
}

void own_node_free(struct own_node *node)
{
    watch_free(&node->watch);
    json_decref(node->shown);
    free(node->selector);
}

int64_t own_node_tick(struct own_node *node)
{
    bool is_resting = platform_now_ms(node->writer->platform) < node->quiet_until_ms;
    return min64(watch_tick(&node->watch), is_resting ? node->quiet_until_ms : NEVER);
}

json_t *own_node_labels(const struct own_node *node)
{
    return json_object_get(node->shown, "labels");
}

json_t *own_node_capacity(const struct own_node *node)
{
    return json_object_get(node->shown, "capacity");
}

const char *own_node_label(const struct own_node *node, const char *key)
{
    return json_string_value(json_object_get(own_node_labels(node), key));
}

struct reference own_node_reference(const struct own_node *node)
{
    const char *uid = json_string_value(json_object_get(node->shown, "uid"));
    const char *version = json_string_value(json_object_get(node->shown, "resourceVersion"));
    return (struct reference){
        "v1", "Node", "", node->name, text_or(uid, node->name), text_or(version, "")};
}

bool own_node_may_write(const struct own_node *node)
{
    return node->shown && !node->is_writing;
}

/* Consumes `wanted`. Returns NULL if nothing differs. */
static json_t *change_of(const struct own_node *node, const char *part, json_t *wanted)
{
    const json_t *shown = json_object_get(node->shown, part);
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(wanted, next, key, value)
    {
        const json_t *present = json_object_get(shown, key);
        if (present ? json_equal(present, value) : json_is_null(value))
            json_object_del(wanted, key);
    }
    if (json_object_size(wanted))
        return wanted;
    json_decref(wanted);
    return NULL;
}

/* It is not tried again as it is: the next patch is made from what is wanted by then. */
static bool on_done(void *context, const struct write *write, const struct http_response *response)
{
    (void)write;
    struct own_node *node = context;
    if (!status_is_success(response->status))
        log_warn("cannot update node %s: %s", node->name, api_failure(response).text);
    else if (node->repeats == REPEATS_BEFORE_WARNING)
        log_warn("something undoes what the agent publishes; is another device plugin running?");
    node->is_writing = false;
    return false;
}

/* The same patch again means a failure, a lagging watch or a rival. Each is worth a pause. */
static bool is_due(struct own_node *node, const char *patch)
{
    int64_t now_ms = platform_now_ms(node->writer->platform);
    uint64_t hash = text_hash(0, patch);
    bool is_repeat = hash == node->last_patch && now_ms < node->quiet_until_ms + REPEAT_MOST_MS;
    if (is_repeat && now_ms < node->quiet_until_ms)
        return false;
    node->repeats = is_repeat ? node->repeats + (node->repeats < INT32_MAX - 1) : 0;
    node->last_patch = hash;
    node->quiet_until_ms =
        now_ms + doubling_delay(REPEAT_FIRST_MS, REPEAT_MOST_MS, node->repeats + 1);
    return true;
}

/* Consumes the patch. The time is added last, as it differs from one try to the next. */
static void send_patch(struct own_node *node, const char *subresource, json_t *patch)
{
    struct platform *platform = node->writer->platform;
    char *text = json_to_text_new(json_incref(patch));
    json_t *labels = json_object_get(json_object_get(patch, "metadata"), "labels");
    if (labels && node->time_label)
        json_with(labels, node->time_label, json_decimal(platform->unix_ms(platform) / SECOND_MS));
    if (is_due(node, text)) {
        const struct api_target target = {"v1", "nodes", NULL, node->name, subresource};
        node->is_writing = true;
        writer_add(node->writer,
                   (struct write){URGENCY_PLACEMENT, "PATCH", CONTENT_MERGE_PATCH, api_path(target),
                                  json_to_text_new(json_incref(patch)), .on_done = on_done,
                                  .context = node});
    }
    json_decref(patch);
    free(text);
}

bool own_node_publish(struct own_node *node, struct publication publication)
{
    json_t *annotations = change_of(node, "annotations", publication.annotations);
    json_t *labels = change_of(node, "labels", publication.labels);
    json_t *capacity = change_of(node, "capacity", publication.capacity);
    bool is_whole = !annotations && !labels && !capacity;
    if (annotations || labels)
        send_patch(node, NULL,
                   json_pack("{s:{s:o*, s:o*}}", "metadata", "annotations", annotations, "labels",
                             labels));
    else if (capacity)
        send_patch(node, "status", json_pack("{s:{s:O}}", "status", "capacity", capacity));
    json_decref(capacity);
    return is_whole;
}
