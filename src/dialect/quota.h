/* Reads a ResourceQuota's limits on cards. The API server enforces all its other limits. */
#pragma once

#include "dialect/decoder.h"
#include "model/quota.h"

struct object *quota_decode(struct decoder *decoder, const struct value *root);
