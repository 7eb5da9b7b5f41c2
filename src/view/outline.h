/* Any object as `kubectl describe` shows one: every field, indented, under a heading in words. */
#pragma once

#include "base/buf.h"
#include "base/value.h"

void outline_object(const struct value *object, struct buf *out);
