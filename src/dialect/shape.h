/* Reads a pod's shape. */
#pragma once

#include "base/value.h"
#include "model/shape.h"

/*
 * `pod` has the metadata and spec: it is a Pod or a pod template, somewhere below `root`.
 * Returns one hold on a shape that is not interned. `*fault` names a malformed field, or is NULL.
 */
struct shape *shape_decode(const struct value *root, const struct value *pod, const char **fault);
