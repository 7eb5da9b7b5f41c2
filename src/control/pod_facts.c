#include "control/pod_facts.h"

#include "base/number.h"
#include "control/keys.h"

const char *const pod_phase_names[POD_PHASE_COUNT] = {
    [POD_PHASE_PENDING] = "Pending",     [POD_PHASE_RUNNING] = "Running",
    [POD_PHASE_SUCCEEDED] = "Succeeded", [POD_PHASE_FAILED] = "Failed",
    [POD_PHASE_UNKNOWN] = "Unknown",
};

/* The reasons of kubelets that do not yet say "Pod was rejected". */
static const char *const admission_reasons[] = {
    "UnexpectedAdmissionError",
    "TopologyAffinityError",
    "SMTAlignmentError",
    "NodeAffinity",
    "NodePorts",
    "NodeName",
    "TaintToleration",
    "InvalidNodeInfo",
};

static enum pod_phase read_phase(struct decoder *decoder, const struct value *status)
{
    const char *name = text_or(peek_text(decoder, value_get(status, "phase")), "Pending");
    enum pod_phase phase = 0;
    while (phase < POD_PHASE_UNKNOWN && !text_equal(name, pod_phase_names[phase]))
        phase++;
    return phase;
}

static bool is_rejection(struct decoder *decoder, const struct value *status)
{
    const char *reason = text_or(peek_text(decoder, value_get(status, "reason")), "");
    const char *message = text_or(peek_text(decoder, value_get(status, "message")), "");
    return text_starts_with(reason, "OutOf") ||
           strings_contain(STRINGS_OF(admission_reasons), reason) ||
           text_starts_with(message, "Pod was rejected");
}

static void read_containers(struct decoder *decoder, const struct value *statuses,
                            struct pod_facts *facts)
{
    VALUE_FOR_EACH (container, statuses) {
        const struct value *ending = value_get(value_get(container, "state"), "terminated");
        int64_t exit_code = read_int(decoder, ending, "exitCode", 0);
        facts->exit_code = facts->exit_code ? facts->exit_code : exit_code;
        facts->restarts = add64(facts->restarts,
                                read_int_between(decoder, container, "restartCount", 0, INT32_MAX));
    }
}

static bool are_all_ready(struct decoder *decoder, const struct value *statuses)
{
    bool ready = true;
    VALUE_FOR_EACH (container, statuses)
        ready &= read_bool(decoder, container, "ready");
    return ready;
}

struct pod_facts *pod_facts_decode(struct decoder *decoder, const struct value *root)
{
    const struct value *metadata = value_get(root, "metadata");
    const struct value *status = value_get(root, "status");
    struct pod_facts *facts = arena_alloc(&decoder->arena, 1, sizeof *facts);
    facts->phase = read_phase(decoder, status);
    facts->job_version = read_int(decoder, value_get(metadata, "annotations"), JOB_VERSION_KEY, 0);
    facts->job_retries = read_int(decoder, value_get(metadata, "annotations"), JOB_RETRIES_KEY, 0);
    read_containers(decoder, value_get(status, "containerStatuses"), facts);
    read_containers(decoder, value_get(status, "initContainerStatuses"), facts);
    facts->ready = facts->phase == POD_PHASE_RUNNING &&
                   are_all_ready(decoder, value_get(status, "containerStatuses"));
    facts->rejected = facts->phase == POD_PHASE_FAILED && is_rejection(decoder, status);
    bool has_ended = facts->phase == POD_PHASE_SUCCEEDED || facts->phase == POD_PHASE_FAILED;
    facts->ended_by_itself = has_ended && !value_get(metadata, "deletionTimestamp");
    return facts;
}
