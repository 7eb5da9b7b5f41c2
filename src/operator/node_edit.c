#include "operator/node_edit.h"

struct node_edit node_edit_begin(const struct gpu_node *node)
{
    return (struct node_edit){node, json_object()};
}

static void set(struct node_edit *edit, const char *map, struct label shown, const char *value)
{
    json_t *metadata = json_open_object(edit->patch, "metadata");
    json_t *entries = json_open_object(metadata, map);
    if (text_equal(shown.value, value))
        json_object_del(entries, shown.key);
    else
        json_object_set_new(entries, shown.key, json_printable(value));
    if (!json_object_size(entries))
        json_object_del(metadata, map);
    if (!json_object_size(metadata))
        json_object_del(edit->patch, "metadata");
}

void node_edit_label(struct node_edit *edit, const char *key, const char *value)
{
    set(edit, "labels", (struct label){key, node_label(edit->node, key)}, value);
}

void node_edit_annotation(struct node_edit *edit, const char *key, const char *value)
{
    set(edit, "annotations", (struct label){key, node_annotation(edit->node, key)}, value);
}

void node_edit_cordon(struct node_edit *edit, bool cordoned)
{
    json_object_del(edit->patch, "spec");
    if (cordoned != edit->node->object->node->cordoned)
        json_object_set_new(edit->patch, "spec", json_pack("{s:b}", "unschedulable", cordoned));
}

void node_edit_finish(struct node_edit *edit, struct round *round)
{
    if (json_object_size(edit->patch))
        round_patch(round, edit->node->object, NULL, SAME_VERSION, edit->patch);
    else
        json_decref(edit->patch);
    edit->patch = NULL;
}
