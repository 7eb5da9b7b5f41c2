/* The machine as `allot cards` prints it. Either `machine` or `trouble` may be NULL. */
#pragma once

#include "base/json.h"
#include "node/machine.h"

json_t *machine_report_json(const struct machine *machine, const char *trouble);
void machine_report_text(const struct machine *machine, const char *trouble, struct buf *out);
