/* Records Events. They are for people, and not worth insisting on. */
#pragma once

#include "dialect/writes.h"
#include "kube/writer.h"

void events_add(struct writer *writer, const struct event *event);
