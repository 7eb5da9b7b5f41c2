#include "support/fixture.h"

#include "base/yaml.h"
#include "dialect/kinds.h"
#include "support/test.h"

struct decoding {
    enum kind kind;
    struct object *object;
};

const struct dialect *usual_dialect(void)
{
    static struct dialect dialect;
    struct err err;
    if (!dialect.vendors.count) {
        dialect_init(&dialect);
        assert_true(dialect_finish(&dialect, &err));
    }
    return &dialect;
}

static bool on_document(void *context, const struct value *root, struct err *err)
{
    (void)err;
    struct decoding *decoding = context;
    decoding->object = object_decode(usual_dialect(), decoding->kind, root);
    return true;
}

struct object *decode(enum kind kind, const char *format, ...)
{
    struct buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);

    struct decoding decoding = {.kind = kind};
    struct err err;
    if (!yaml_read(buf_text(&text), text.length, on_document, &decoding, &err))
        fail_msg("%s in %s", err.text, buf_text(&text));
    buf_free(&text);
    return decoding.object;
}

struct object *shared_node(const char *name, const char *inventory)
{
    return decode(KIND_NODE,
                  "metadata: {name: %s, annotations: {hami.io/node-nvidia-register: '%s'}}\n"
                  "status: {allocatable: {cpu: 64, memory: 1Ti, pods: 1000, nvidia.com/gpu: 1000}}",
                  name, inventory);
}

struct object *pod_with_limits(const char *name, const char *limits)
{
    return decode(KIND_POD,
                  "metadata: {name: %s, uid: %s, resourceVersion: 1}\n"
                  "spec: {containers: [{name: main, resources: {limits: {%s}}}]}",
                  name, name, limits);
}
