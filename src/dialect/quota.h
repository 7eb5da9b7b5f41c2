/* Reads a ResourceQuota's limits on cards. The API server enforces all its other limits. */
#pragma once

#include "base/value.h"
#include "model/quota.h"

struct object *quota_decode(const struct value *root);
