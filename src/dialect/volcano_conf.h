/* Reads the configuration of Volcano's scheduler. docs/from-volcano.md has the mapping. */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "sched/sharing.h"

/* All zero is what applies with no configuration. */
struct volcano_conf {
    struct sharing_rules sharing;
    const char *node_policy, *card_policy; /* Constants, as struct dialect has them. */
};

/* Lists in `moot` all that has no effect. A failure leaves `conf` as it was. */
bool volcano_conf_read(const char *text, struct volcano_conf *conf, struct buf *moot,
                       struct err *err);
