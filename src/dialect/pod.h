/* Reads a Pod. */
#pragma once

#include "dialect/decoder.h"
#include "model/pod.h"

struct object *pod_decode(struct decoder *decoder, const struct value *root);

/* The pod that a controller would make from `template`, which lies somewhere below `root`. */
struct pod *pod_decode_template(const struct dialect *dialect, const struct value *root,
                                const struct value *template, const char *ns, const char *name,
                                const char *uid);
