#include "control/admit_job.h"

#include "control/job_supply.h"

static void default_task(struct review *review, const struct task *task, size_t position)
{
    const char *path = arena_printf(&review->decoder.arena, "/spec/tasks/%zu", position);
    const struct value *pod_spec = value_get(task->template, "spec");
    review_default(review, task->value, path, "name", json_string(task->name));
    review_default(review, task->value, path, "minAvailable", json_integer(task->least));
    review_default(review, task->value, path, "maxRetry", json_integer(task->max_retry));
    if (text_equal(value_get_text(pod_spec, "hostNetwork"), "true"))
        review_default(review, pod_spec,
                       arena_printf(&review->decoder.arena, "%s/template/spec", path), "dnsPolicy",
                       json_string("ClusterFirstWithHostNet"));
}

static void default_job(struct review *review, const struct job *job)
{
    review_default(review, job->spec, "/spec", "queue", json_string(job->queue));
    review_default(review, job->spec, "/spec", "schedulerName", json_string(job->scheduler_name));
    review_default(review, job->spec, "/spec", "maxRetry", json_integer(job->max_retry));
    review_default(review, job->spec, "/spec", "minAvailable", json_integer(job->least));
    for (size_t i = 0; i < job->task_count; i++)
        default_task(review, &job->tasks[i], i);
    for (enum job_plugin plugin = 0; plugin < JOB_PLUGIN_COUNT; plugin++) {
        if (job->plugins.is_on[plugin])
            review_default(review, value_get(job->spec, "plugins"), "/spec/plugins",
                           job_plugin_infos[plugin].name, json_array());
    }
}

/* Go's clients write out what is empty, and users leave it out. Returns whether it is so. */
static bool drop_empty_members(json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        drop_empty_members(json_array_get(value, i));
    for (void *at = json_object_iter(value), *next; at; at = next) {
        next = json_object_iter_next(value, at);
        if (drop_empty_members(json_object_iter_value(at)))
            json_object_del(value, json_object_iter_key(at));
    }
    return json_is_null(value) || (json_is_object(value) && !json_object_size(value)) ||
           (json_is_array(value) && !json_array_size(value));
}

static void settle_task(json_t *copy, const struct task *task)
{
    json_t *pod_spec = json_object_get(json_object_get(copy, "template"), "spec");
    json_object_del(copy, "replicas");
    json_object_del(copy, "minAvailable");
    json_with(copy, "name", json_string(task->name));
    json_with(copy, "maxRetry", json_integer(task->max_retry));
    if (json_is_true(json_object_get(pod_spec, "hostNetwork")))
        json_default_text(pod_spec, "dnsPolicy", "ClusterFirstWithHostNet");
}

/* The spec with its defaults, and without what may change. */
static json_t *fixed_part(const struct job *job)
{
    json_t *spec = json_copy_object(job->spec);
    json_t *plugins = json_object_get(spec, "plugins");
    json_object_del(spec, "minAvailable");
    json_object_del(spec, "priorityClassName");
    json_with(spec, "queue", json_string(job->queue));
    json_with(spec, "schedulerName", json_string(job->scheduler_name));
    json_with(spec, "maxRetry", json_integer(job->max_retry));
    for (size_t i = 0; i < job->task_count; i++)
        settle_task(json_array_get(json_object_get(spec, "tasks"), i), &job->tasks[i]);
    for (size_t i = 0; i < job->volume_count; i++) {
        if (job->volumes[i].claim_spec)
            json_object_del(json_array_get(json_object_get(spec, "volumes"), i), "volumeClaimName");
    }
    for (enum job_plugin plugin = 0; plugins && plugin < JOB_PLUGIN_COUNT; plugin++) {
        if (job->plugins.is_on[plugin])
            json_array_append_new(json_open_array(plugins, job_plugin_infos[plugin].name),
                                  json_true());
    }
    drop_empty_members(spec);
    return spec;
}

/* The first key whose values differ, in the arena; or NULL. */
static const char *first_difference(json_t *a, json_t *b, struct arena *arena)
{
    json_t *const sides[] = {a, b};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        for (void *at = json_object_iter(sides[i]); at; at = json_object_iter_next(sides[i], at)) {
            const char *key = json_object_iter_key(at);
            if (!json_equal(json_object_get(a, key), json_object_get(b, key)))
                return arena_strdup(arena, key);
        }
    }
    return NULL;
}

/* One that is invalid as it stands may be mended in any way. */
static void check_update(struct review *review, const struct job *job)
{
    struct decoder *decoder = &review->decoder;
    struct decoder of_old = {.root = review->old};
    const struct job old = job_decode(&of_old, job->identity, NULL, value_get(review->old, "spec"),
                                      review->round->settings->scheduler_name);
    json_t *before = fixed_part(&old);
    json_t *after = fixed_part(job);
    const char *key = of_old.fault ? NULL : first_difference(before, after, &decoder->arena);
    if (key && old.task_count != job->task_count)
        decoder_fault(decoder, "spec.tasks: job updates may not add or remove tasks");
    else if (key)
        decoder_fault(
            decoder,
            arena_printf(&decoder->arena,
                         "spec.%s: job updates may not change fields other than minAvailable, "
                         "priorityClassName, and a task's replicas and minAvailable",
                         key));
    json_decref(before);
    json_decref(after);
    decoder_free(&of_old);
}

/* Only the controller writes a name beside a claim's spec. */
static void check_new_volumes(struct decoder *decoder, const struct job *job)
{
    VALUE_FOR_EACH (item, value_get(job->spec, "volumes")) {
        if (value_get(item, "volumeClaim") && !text_empty(value_get_text(item, "volumeClaimName")))
            DECODER_REFUSE(decoder, item,
                           "needs either volumeClaim or volumeClaimName, and not both");
    }
}

void review_job(struct review *review)
{
    struct round *round = review->round;
    struct decoder *decoder = &review->decoder;
    const struct job job =
        job_decode(decoder, round->subject, NULL, read_object(decoder, decoder->root, "spec"),
                   round->settings->scheduler_name);
    review->verdict.warning = job.warning;
    if (decoder->fault)
        return;
    default_job(review, &job);
    if (review->old) {
        check_update(review, &job);
        return;
    }
    check_new_volumes(decoder, &job);
    review_object_by_cache(review, "spec.queue", queue_refusal(round, job.queue));
}
