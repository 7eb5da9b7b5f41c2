/* Reads a device config: HAMi's device-config.yaml, with a `vendors` list of our own beside it. */
#pragma once

#include "base/buf.h"
#include "dialect/dialect.h"

/* Edits a dialect that is not finished, and lists in `moot_keys` the keys that do nothing. */
bool device_config_read(struct dialect *dialect, const char *text, struct buf *moot_keys,
                        struct err *err);
