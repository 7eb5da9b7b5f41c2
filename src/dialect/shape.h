/* Reads a pod's shape. */
#pragma once

#include "dialect/decoder.h"
#include "model/pod.h"

/*
 * `value` has the metadata and spec: it is a Pod or a pod template, within what `outer` reads.
 * `pod` has its identity and labels already. Returns one hold on a shape that is not interned.
 * `*fault` names a malformed field, or is NULL.
 */
struct shape *shape_decode(const struct decoder *outer, const struct value *value,
                           const struct pod *pod, const char **fault);
