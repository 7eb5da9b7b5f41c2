/* YAML reads back as it was written, and a file of any bytes is a config or gets a message. */
#include "base/yaml.h"

#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/yaml_writer.h"
#include "dialect/device_config.h"
#include "dialect/volcano_conf.h"
#include "fuzz.h"
#include "kube/kubeconfig.h"
#include "node/hardware.h"
#include "node/settings.h"

#define LABEL_BYTES_MAX 63

/* A fraction stays text, so only a scalar's text has to come back. */
static bool is_alike(const json_t *a, const json_t *b)
{
    if (json_is_real(a))
        return json_is_string(b) || json_is_integer(b);
    if (json_typeof(a) != json_typeof(b) || json_array_size(a) != json_array_size(b) ||
        json_object_size(a) != json_object_size(b))
        return false;
    bool alike = json_is_array(a) || json_is_object(a) || json_equal(a, b);
    for (size_t i = 0; alike && i < json_array_size(a); i++)
        alike = is_alike(json_array_get(a, i), json_array_get(b, i));
    json_t *object = (json_t *)a;
    for (void *at = json_object_iter(object); alike && at; at = json_object_iter_next(object, at)) {
        const json_t *other = json_object_get(b, json_object_iter_key(at));
        alike = other && is_alike(json_object_iter_value(at), other);
    }
    return alike;
}

static bool keep_tree(void *tree, const struct value *root, struct err *err)
{
    (void)err;
    *(json_t **)tree = json_from_value(root);
    return true;
}

static bool write_and_read(void *context, const struct value *root, struct err *err)
{
    (void)context;
    if (root->span > FUZZ_VALUES_MAX)
        return err_set(err, "too large to try");
    json_t *tree = json_pack("{s:o}", "root", json_from_value(root));
    json_t *again = NULL;
    struct buf text = {0};
    yaml_append_new(&text, json_incref(tree));
    if (yaml_read_typed(buf_text(&text), text.length, keep_tree, &again, err))
        CHECK(again && is_alike(tree, again));
    else
        CHECK(strstr(err->text, "nesting is deeper"));
    json_decref(tree);
    json_decref(again);
    buf_free(&text);
    return true;
}

static void read_kubeconfig(const char *path)
{
    struct kube_config config = {0};
    struct err err;
    if (kubeconfig_load(&config, (struct strings){&path, 1}, NULL, &err))
        CHECK(config.endpoint.url);
    else
        check_printable(err.text);
    arena_free(&config.arena);
}

static void read_agent_config(const char *path, struct buf *moot)
{
    const struct setting_sources sources = {path, .node_file = path, .node_name = "n"};
    struct settings settings;
    struct err err;
    if (settings_load(&settings, &sources, NULL, moot, &err))
        CHECK(settings.memory_milli > 0 && settings.cores_milli > 0 && settings.split_count >= 0);
    else
        check_printable(err.text);
    settings_free(&settings);
}

static void read_device_config(const char *text, struct buf *moot)
{
    struct dialect dialect;
    struct err err;
    dialect_init(&dialect);
    if (!device_config_read(&dialect, text, moot, &err) || !dialect_finish(&dialect, &err))
        check_printable(err.text);
    dialect_free(&dialect);
}

static void read_configs(const char *path, const char *text)
{
    struct volcano_conf conf = {0};
    struct buf moot = {0};
    struct err err;
    read_kubeconfig(path);
    read_agent_config(path, &moot);
    if (!volcano_conf_read(text, &conf, &moot, &err))
        check_printable(err.text);
    if (strstr(text, "vendors")) /* The built-in table takes longer to read than all the rest. */
        read_device_config(text, &moot);
    if (moot.length)
        check_printable(moot.bytes);
    buf_free(&moot);
}

static void check_label_value(const char *value)
{
    size_t length = strlen(value);
    CHECK(length <= LABEL_BYTES_MAX);
    for (size_t i = 0; i < length; i++)
        CHECK(isalnum((unsigned char)value[i]) || (i && i < length - 1 && strchr("-_.", value[i])));
}

/* One label that the API server refuses would cost the node all of them. */
static void read_os_release(const char *path)
{
    struct err err;
    char *sysfs = scratch_path("");
    make_scratch_folder("bus");
    make_scratch_folder("bus/pci");
    make_scratch_folder("bus/pci/devices");
    json_t *labels = hardware_labels((struct hardware_sources){sysfs, path}, &err);
    CHECK(labels);
    for (void *at = json_object_iter(labels); at; at = json_object_iter_next(labels, at))
        check_label_value(text_or(json_string_value(json_object_iter_value(at)), ""));
    json_decref(labels);
    free(sysfs);
}

void fuzz_yaml(const struct buf *sample)
{
    const char *path = save_sample(sample);
    struct buf text = {0};
    struct err err;
    if (file_read_text(path, &text, &err) &&
        yaml_read_typed(buf_text(&text), text.length, write_and_read, NULL, &err))
        read_configs(path, buf_text(&text));
    else
        check_printable(err.text);
    read_os_release(path);
    buf_free(&text);
}
