/* The helper's end of the socket. Any thread may send. */
#pragma once

#include "base/json.h"
#include "node/helper_protocol.h"
#include "node/nvml.h"

/* Consumes `fields`. Ends the process if nobody listens any more. */
void report_send(enum report_kind kind, json_t *fields);

_Noreturn void report_failure(nvml_result result, const struct err *err);

/* Sets the member and returns the object. */
json_t *with_number(json_t *object, const char *key, int64_t number);
