/* The labels and annotations that more than one file here needs. */
#pragma once

#define JOB_NAME_KEY "volcano.sh/job-name"
#define JOB_NAMESPACE_KEY "volcano.sh/job-namespace"
#define JOB_VERSION_KEY "volcano.sh/job-version"
#define JOB_RETRIES_KEY "volcano.sh/job-retry-count"
#define TASK_KEY "volcano.sh/task-spec"
#define TASK_INDEX_KEY "volcano.sh/task-index"
#define PARTITION_KEY "volcano.sh/partition-id"
#define FLOW_KEY "volcano.sh/createdByJobFlow"
#define TEMPLATE_KEY "volcano.sh/createdByJobTemplate"

#define OPERAND_KEY "allot.dev/operand" /* On all that the operator applies. */
