/* gpushare's /inspect page, in each node's own unit. */
#pragma once

#include "base/buf.h"
#include "model/ledger.h"

/* Every node with cards of the family, or only the one that is named unless that is NULL. */
void inspect_page(const struct ledger *ledger, const struct family *family, const char *node_name,
                  struct buf *out);
