#include "sim/volcano_job.h"

#include <string.h>

#include "control/job_group.h"
#include "control/job_phase.h"
#include "control/job_pod.h"

static const struct control_settings settings = {.scheduler_name = "allot"};

struct expansion {
    struct round round;
    made_object_sink *sink;
    void *context;
};

static void hand_over(const struct expansion *expansion, json_t *object)
{
    struct document document = {0};
    struct err err;
    char *text = json_to_text_new(object);
    expansion->sink(expansion->context, document_parse(&document, text, strlen(text), &err));
    document_free(&document);
    free(text);
}

static void make_all(struct expansion *expansion, const struct job *job)
{
    const struct job_stamp stamp = {.group_name = job_group_name(job, &expansion->round.arena)};
    hand_over(expansion, job_group_make(&expansion->round, job));
    for (const struct job_volume *volume = job->volumes; volume < job->volumes + job->volume_count;
         volume++) {
        if (volume->claim_spec)
            hand_over(expansion, job_claim_make(job, volume));
    }
    for (const struct task *task = job->tasks; task < job->tasks + job->task_count; task++) {
        for (int64_t index = 0; index < task->replicas; index++)
            hand_over(expansion, job_pod_make(job, task, index, stamp));
    }
}

struct job_complaints volcano_job_expand(const struct value *root, const char *name,
                                         made_object_sink *sink, void *context, struct arena *arena)
{
    static const struct cache no_objects;
    struct cached *identity = cached_decode(API_JOB, root);
    identity->name = name;
    identity->uid = text_or(identity->uid, "group");
    struct expansion expansion = {{&no_objects, &settings, .subject = identity}, sink, context};
    struct decoder decoder = {.root = root};
    const struct job job = job_decode(&decoder, identity, value_get(root, "metadata"),
                                      read_object(&decoder, root, "spec"), settings.scheduler_name);
    const struct job_complaints complaints = {arena_strdup(arena, decoder.fault),
                                              arena_strdup(arena, job.warning)};
    if (!complaints.fault && job_is_active(job_phase_named(identity->phase)))
        make_all(&expansion, &job);
    decoder_free(&decoder);
    round_free(&expansion.round);
    cached_free(identity);
    return complaints;
}
