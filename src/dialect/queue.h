/* Reads a Queue. */
#pragma once

#include "dialect/decoder.h"

struct object *queue_decode(struct decoder *decoder, const struct value *root);

/* The body that creates one of the queues that every cluster has. The caller frees it. */
char *write_usual_queue(const char *name);
