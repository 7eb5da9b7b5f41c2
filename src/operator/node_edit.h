/* Changes to one node, gathered into one write. What is so already is left out. */
#pragma once

#include "operator/gpu_node.h"

struct node_edit {
    const struct gpu_node *node;
    json_t *patch;
};

struct node_edit node_edit_begin(const struct gpu_node *node);

/* A NULL value removes it. The last word counts. */
void node_edit_label(struct node_edit *edit, const char *key, const char *value);
void node_edit_annotation(struct node_edit *edit, const char *key, const char *value);
void node_edit_cordon(struct node_edit *edit, bool cordoned);

/* Writes it, if there is any change, against the version on which it was decided. */
void node_edit_finish(struct node_edit *edit, struct round *round);
