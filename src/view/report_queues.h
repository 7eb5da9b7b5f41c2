/* The part of a report that is about queues and gangs. Refresh the shares first. */
#pragma once

#include "base/json.h"
#include "model/gang.h"
#include "view/gang_list.h"

/* A table of the tree. It is left out if all work is in a default queue that nobody has defined. */
void report_queues_text(const struct gangs *gangs, struct buf *out);

json_t *report_queue_json(const struct queue *queue);
json_t *report_gang_json(const struct listed_gang *listed);
