/* A report as the JSON that the web page draws. src/web/types.js describes it. */
#pragma once

#include "view/report.h"

struct snapshot_origin {
    const char *name;        /* The API server, or the files. */
    struct strings warnings; /* What the snapshot lacks, or why it may be stale. */
    bool is_stale;
};

/* Refresh the shares first. Pods that have nothing to do with cards or with allot are left out. */
void snapshot_write(const struct report *report, const struct snapshot_origin *origin,
                    struct buf *out);
