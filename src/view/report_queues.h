/* The part of a report that is about queues and gangs. Refresh the shares first. */
#pragma once

#include "base/json.h"
#include "model/gang.h"
#include "view/gang_list.h"

/* False if all work is in a default queue that nobody has defined. `queues` ends with NULL. */
bool report_queues_matter(struct queue **queues);

/* Fills the empty `list`, as "cpu 2 of 4, nvidia.com/gpu 3 of 4.5 (at most 8)". */
void report_queue_use(const struct queue *queue, struct buf *list);

/* A table of the tree, if that matters. */
void report_queues_text(const struct gangs *gangs, struct buf *out);

json_t *report_queue_json(const struct queue *queue);
json_t *report_gang_json(const struct listed_gang *listed);
