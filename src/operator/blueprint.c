#include "operator/blueprint.h"

#include <string.h>

#include "base/json.h"
#include "base/yaml.h"

extern const char embedded_defaults_yaml[], embedded_frames_yaml[], embedded_driver_yaml[],
    embedded_toolkit_yaml[], embedded_plugins_yaml[], embedded_services_yaml[],
    embedded_sandboxes_yaml[];

static bool add_file(void *blueprint, const struct value *root, struct err *err)
{
    (void)err;
    json_t *file = json_from_value(root);
    json_object_update_recursive(blueprint, file);
    json_decref(file);
    return true;
}

json_t *blueprint_load(void)
{
    const char *const files[] = {
        embedded_defaults_yaml,  embedded_frames_yaml,  embedded_driver_yaml,
        embedded_toolkit_yaml,   embedded_plugins_yaml, embedded_services_yaml,
        embedded_sandboxes_yaml,
    };
    json_t *blueprint = json_object();
    struct err err;
    for (size_t i = 0; i < COUNT_OF(files); i++)
        CHECK(yaml_read_typed(files[i], strlen(files[i]), add_file, blueprint, &err));
    return blueprint;
}
