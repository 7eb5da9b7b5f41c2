/* The page of src/web/ as one document, which loads nothing else. */
#pragma once

#include "base/err.h"
#include "view/snapshot.h"

/* A page that asks its server for /snapshot.json. */
void web_page_live(struct buf *out);

/* A page that holds its snapshot, and may connect nowhere. Replaces the file at `path`. */
bool web_page_save(const struct report *report, const struct snapshot_origin *origin,
                   const char *path, struct err *err);
