#include "dialect/config_file.h"

#include <string.h>

#include "base/text.h"

struct reading {
    struct config_form form;
    yaml_sink *sink;
    void *context;
    bool has_content;
};

static bool on_document(void *context, const struct value *root, struct err *err)
{
    struct reading *reading = context;
    const char *key = reading->form.config_map_key;
    if (root->type != VALUE_OBJECT)
        return err_set(err, "it is not a mapping with keys such as %s", reading->form.usual_keys);
    if (!text_equal(value_get_text(root, "kind"), "ConfigMap")) {
        reading->has_content = true;
        return reading->sink(reading->context, root, err);
    }
    const char *inner = value_get_text(value_get(root, "data"), key);
    if (!inner)
        return err_set(err, "it is a ConfigMap without the key %s", key);
    return yaml_read(inner, strlen(inner), on_document, reading, err) ||
           err_prefix(err, "data[%s]", key);
}

bool config_file_read(const char *text, struct config_form form, yaml_sink *sink, void *context,
                      struct err *err)
{
    struct reading reading = {form, sink, .context = context};
    return yaml_read(text, strlen(text), on_document, &reading, err) &&
           (reading.has_content || err_set(err, "it is empty"));
}
