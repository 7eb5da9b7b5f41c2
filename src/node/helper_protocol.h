/*
 * What passes between the driver's supervisor and a helper, which is this program started again.
 *
 * A helper gets one job, as JSON in its argument: {job, root, sysfs, ...}. Its standard input is a
 * socket of packets, on which it sends reports, each a JSON object with a `kind`.
 */
#pragma once

#include "base/text.h"
#include "base/value.h"
#include "node/machine.h"

#define HELPER_COMMAND "nvml-helper"
#define REPORT_BYTES_MAX 32768

enum helper_job {
    JOB_WATCH,            /* round_ms, patience_ms */
    JOB_MAKE_INSTANCE,    /* uuid, profile, start, size */
    JOB_DESTROY_INSTANCE, /* the same, gpu_instance, and instance_uuid unless it is empty */
};

enum report_kind {
    REPORT_STARTED,
    REPORT_FAILURE,     /* text, no_driver. It is the last. */
    REPORT_DRIVER,      /* version, cuda, product, count */
    REPORT_PULSE,       /* outdated: only a fresh start of NVML would see the present cards. */
    REPORT_DESCRIPTION, /* uuid, begun_ns, text: JSON as a string, so that comparing is cheap. */
    REPORT_CHECK,       /* index, uuid, error or the vitals, events_error, drained_ms, readings */
    REPORT_XID,         /* uuid, number, gpu_instance, compute_instance */
    REPORT_DOUBLE_BIT,  /* uuid */
    REPORT_LINKS,       /* uuid, scores by UUID */
    REPORT_LINKS_DONE,  /* whole: every card was answering. */
    REPORT_ORDER_DONE,
};

static inline int64_t field_number(const struct value *object, const char *key)
{
    int64_t number;
    return text_to_int(text_or(value_get_text(object, key), ""), &number) ? number : NOT_REPORTED;
}

static inline bool field_is_true(const struct value *object, const char *key)
{
    return text_equal(value_get_text(object, key), "true");
}

static inline void read_numbers(const struct value *array, int64_t *numbers, size_t most)
{
    const struct value *each = value_first(array);
    for (size_t i = 0; i < most && each; i++, each = value_next(each))
        text_to_int(text_or(each->text, ""), &numbers[i]);
}
