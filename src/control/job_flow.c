#include "control/job_flow.h"

#include <string.h>

#include "base/graph.h"
#include "control/flow_status.h"
#include "control/keys.h"

#define STEPS_MAX 1000

static const struct value *steps_of(const struct value *root)
{
    return value_get(value_get(root, "spec"), "flows");
}

static const struct value *targets_of(const struct value *step)
{
    return value_get(value_get(step, "dependsOn"), "targets");
}

/* The count of steps if there is no such one. */
static size_t position_of(const struct value *steps, const char *name)
{
    size_t position = 0;
    for (const struct value *step = value_first(steps);
         step && !text_equal(value_get_text(step, "name"), name); step = value_next(step))
        position++;
    return position;
}

static void check_step(struct decoder *decoder, const struct value *steps, const struct value *step,
                       size_t position, struct graph *graph)
{
    const char *name = read_text(decoder, step, "name", NULL);
    if (!name || position_of(steps, name) != position)
        DECODER_REFUSE(decoder, step, "needs the name of a JobTemplate that no other step has");
    VALUE_FOR_EACH (target,
                    read_array(decoder, read_object(decoder, step, "dependsOn"), "targets")) {
        if (decoder->fault)
            return;
        size_t other = position_of(steps, target->text);
        if (other == value_count(steps))
            DECODER_REFUSE(decoder, target, "is not the name of a step");
        else if (graph->edges.count == GRAPH_EDGES_MAX)
            DECODER_REFUSE(decoder, target, "takes the JobFlow past %d dependencies",
                           GRAPH_EDGES_MAX);
        else
            graph_add_edge(graph, position, other);
    }
}

void job_flow_check(struct decoder *decoder)
{
    static const char *const retain_policies[] = {"", "retain", "delete"};
    const struct value *spec = read_object(decoder, decoder->root, "spec");
    const struct value *steps = read_array(decoder, spec, "flows");
    struct graph graph = {0};
    size_t position = 0;
    read_choice(decoder, spec, "jobRetainPolicy", retain_policies, COUNT_OF(retain_policies));
    if (value_count(steps) > STEPS_MAX)
        DECODER_REFUSE(decoder, steps, "has more than %d steps", STEPS_MAX);
    VALUE_FOR_EACH (step, decoder->fault ? NULL : steps)
        check_step(decoder, steps, step, position++, &graph);
    if (graph_has_cycle(&graph, position))
        DECODER_REFUSE(decoder, steps,
                       "has a cycle in dependsOn, and must form a directed acyclic graph (DAG)");
    graph_free(&graph);
}

static const char *job_name_of(struct round *round, const char *step_name)
{
    return arena_printf(&round->arena, "%s-%s", round->subject->name, step_name);
}

static bool is_due(struct round *round, const struct value *step, const json_t *status)
{
    bool due = !flow_status_knows(status, job_name_of(round, value_get_text(step, "name")));
    VALUE_FOR_EACH (target, targets_of(step))
        due = due && flow_status_phase(status, job_name_of(round, target->text)) == JOB_COMPLETED;
    return due;
}

static json_t *make_job(struct round *round, const struct cached *template)
{
    const struct cached *flow = round->subject;
    json_t *job = owned_object(flow, API_JOB, job_name_of(round, template->name));
    json_t *marks = json_pack("{s:s++, s:s++}", FLOW_KEY, flow->ns, ".", flow->name, TEMPLATE_KEY,
                              flow->ns, ".", template->name);
    json_object_set(json_object_get(job, "metadata"), "labels", marks);
    json_object_set_new(json_object_get(job, "metadata"), "annotations", marks);
    return json_with(job, "spec", json_copy_object(value_get(round_read(round, template), "spec")));
}

static void start_step(struct round *round, const struct value *step)
{
    const char *name = value_get_text(step, "name");
    const struct cached *template = round_get(round, API_JOB_TEMPLATE, round->subject->ns, name);
    if (!template) {
        round_notice(round, true, "TemplateMissing", "JobTemplate %s does not exist yet",
                     text_excerpt(name).text);
        return;
    }
    round_witness_subject(round);
    round_create(round, API_JOB, make_job(round, template), "FailedCreate");
    round_notice(round, false, "Created", "created Job %s", job_name_of(round, name));
    if (value_count(value_get(value_get(step, "patch"), "jobSpec")) ||
        value_count(value_get(value_get(step, "dependsOn"), "probe")))
        round_notice(round, true, "NoEffect",
                     "as in Volcano, the patch and the probe of step %s have no effect", name);
}

static const char *phase_of(struct round *round, const struct value *steps, const json_t *status)
{
    const char *shown = round->subject->phase;
    size_t counts[JOB_PHASE_COUNT] = {0};
    VALUE_FOR_EACH (step, steps)
        counts[flow_status_phase(status, job_name_of(round, value_get_text(step, "name")))]++;
    if (text_equal(shown, "Succeed") || counts[JOB_COMPLETED] == value_count(steps))
        return "Succeed";
    if (counts[JOB_FAILED] || counts[JOB_TERMINATED])
        return "Failed";
    return text_equal(shown, "Running") || counts[JOB_RUNNING] || counts[JOB_COMPLETED] ? "Running"
                                                                                        : "Pending";
}

static void delete_jobs(struct round *round, const struct cached *const *jobs)
{
    for (; *jobs; jobs++) {
        if (!(*jobs)->terminating)
            round_delete(round, *jobs, SAME_VERSION, "Background");
    }
    if (round->deeds.count)
        round_witness_subject(round);
}

static void run_flow(struct round *round, const struct value *root, const char *fault)
{
    const struct cached *const *jobs = round_find(round, API_JOB, BY_OWNER, round->subject->uid);
    json_t *status = flow_status_make(round, value_get(root, "status"), jobs);
    const char *phase = fault ? "Failed" : phase_of(round, steps_of(root), status);
    json_object_set_new(json_open_object(status, "state"), "phase", json_string(phase));
    bool is_written = round_set_status(round, value_get(root, "status"), json_incref(status));
    if (fault && is_written)
        round_notice(round, true, "InvalidSpec", "%s", fault);
    round_next_stage(round);
    bool goes_on = text_equal(phase, "Pending") || text_equal(phase, "Running");
    VALUE_FOR_EACH (step, goes_on ? steps_of(root) : NULL) {
        if (is_due(round, step, status))
            start_step(round, step);
    }
    if (!is_written && text_equal(phase, "Succeed") &&
        text_equal(value_get_text(value_get(root, "spec"), "jobRetainPolicy"), "delete"))
        delete_jobs(round, jobs);
    json_decref(status);
}

void job_flow_reconcile(struct round *round)
{
    struct decoder decoder = {.root = round_read(round, round->subject)};
    job_flow_check(&decoder);
    if (!round->subject->terminating)
        run_flow(round, decoder.root, decoder.fault);
    decoder_free(&decoder);
}

bool job_flow_awaits_end(struct round *round, const struct value *job_metadata)
{
    const struct cached *job = round->subject;
    const char *mark = value_get_text(value_get(job_metadata, "labels"), FLOW_KEY);
    const char *dot = mark ? strchr(mark, '.') : NULL; /* A namespace has none. */
    const struct cached *flow = dot ? round_get(round, API_JOB_FLOW, job->ns, dot + 1) : NULL;
    if (!flow || flow->terminating || !text_equal(flow->uid, job->owner_uid))
        return false;
    const struct value *conditions =
        value_get(value_get(round_read(round, flow), "status"), "conditions");
    return !text_equal(value_get_text(value_get(conditions, job->name), "phase"), job->phase);
}

void job_template_reconcile(struct round *round)
{
    const struct cached *template = round->subject;
    const char *mark = arena_printf(&round->arena, "%s.%s", template->ns, template->name);
    json_t *status = json_object();
    for (const struct cached *const *job = round_find(round, API_JOB, BY_INDEX, mark); *job;
         job++) {
        if (text_equal((*job)->ns, template->ns))
            json_array_append_new(json_open_array(status, "jobDependsOnList"),
                                  json_string((*job)->name));
    }
    round_set_status(round, value_get(round_read(round, template), "status"), status);
}
