#include "node/nvml_helper.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/document.h"
#include "node/nvml_orders.h"
#include "node/nvml_reports.h"
#include "node/nvml_watch.h"

void nvml_helper_run(const char *job_text)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "allot-nvml");
    /* One that cannot be killed must not hold on to the agent's sockets. */
    closefrom(STDERR_FILENO + 1);
    /* This fails if the parent died before the signal was arranged. */
    report_send(REPORT_STARTED, json_object());

    struct document document = {0};
    struct err err;
    job_text = text_or(job_text, "");
    const struct value *job = document_parse(&document, job_text, strlen(job_text), &err);
    if (!job)
        report_failure(NVML_ERROR_INVALID_ARGUMENT, &err);
    nvml_result result = nvml_start(text_or(value_get_text(job, "root"), "/"), &err);
    if (result != NVML_SUCCESS)
        report_failure(result, &err);
    if (field_number(job, "job") == JOB_WATCH)
        nvml_watch(job);
    nvml_carry_out(job);
    _exit(EXIT_SUCCESS);
}
