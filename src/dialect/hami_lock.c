#include "dialect/hami_lock.h"

#include "base/json.h"
#include "base/number.h"
#include "base/timestamp.h"

#define LOCK_ANNOTATION "hami.io/mutex.lock"

enum field {
    FIELD_TIME,
    FIELD_NAMESPACE,
    FIELD_NAME,
    FIELD_COUNT,
};

const char *lock_text_of(const struct value *node)
{
    const struct value *annotations = value_get(value_get(node, "metadata"), "annotations");
    return text_or(value_get_text(annotations, LOCK_ANNOTATION), NULL);
}

struct lock lock_parse(const char *text, struct arena *arena)
{
    struct strings fields = text_split(arena, text, ',');
    struct lock lock = {0};
    if (!timestamp_parse(fields.items[FIELD_TIME], &lock.taken_unix_ms))
        lock.taken_unix_ms = NEVER;
    if (fields.count == FIELD_COUNT && *fields.items[FIELD_NAMESPACE] &&
        *fields.items[FIELD_NAME]) {
        lock.ns = fields.items[FIELD_NAMESPACE];
        lock.name = fields.items[FIELD_NAME];
    }
    return lock;
}

bool lock_names(const struct lock *lock, const struct pod *pod)
{
    return text_equal(lock->name, pod->object.name) && text_equal(lock->ns, pod->object.ns);
}

char *lock_format(const struct pod *pod, int64_t unix_ms)
{
    return text_printf("%s,%s,%s", timestamp_seconds(unix_ms).text, pod->object.ns,
                       pod->object.name);
}

char *write_lock(const char *node_version, const char *text)
{
    return json_to_text_new(json_pack("{s:{s:o, s:{s:o}}}", "metadata", "resourceVersion",
                                      json_printable(node_version), "annotations", LOCK_ANNOTATION,
                                      json_printable(text)));
}
