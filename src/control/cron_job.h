/* The reconciler of CronJobs. */
#pragma once

#include "base/cron.h"
#include "control/round.h"

enum concurrency {
    CONCURRENCY_ALLOW,
    CONCURRENCY_FORBID,
    CONCURRENCY_REPLACE,
};

struct cron_job {
    struct cron schedule;
    struct cron_clock clock;
    enum concurrency concurrency;
    int64_t deadline_ms; /* How late a Job may start. */
    int64_t successes_kept, failures_kept;
    bool suspended;
    const struct value *template;
};

/* The decoder's root is the CronJob. What is wrong with it or its template becomes the fault. */
struct cron_job cron_job_decode(struct decoder *decoder, const struct cached *identity,
                                const struct control_settings *settings);

void cron_job_reconcile(struct round *round);
