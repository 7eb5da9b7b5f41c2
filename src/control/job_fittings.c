#include "control/job_fittings.h"

#include "control/job_pod.h"

static const char *plugin_key(enum job_plugin plugin, struct arena *arena)
{
    return arena_printf(arena, "plugin-%s", job_plugin_infos[plugin].name);
}

static const struct cached *claim_of(struct job_run *run, const struct job_volume *volume)
{
    return round_get(run->round, API_CLAIM, run->job.identity->ns, volume->claim_name);
}

const char *job_missing_claim(struct job_run *run)
{
    for (const struct job_volume *volume = run->job.volumes;
         volume < run->job.volumes + run->job.volume_count; volume++) {
        if (!volume->claim_spec && !round_lacks_kind(run->round, API_CLAIM) &&
            !claim_of(run, volume))
            return arena_printf(&run->round->arena, "volume claim %s does not exist",
                                text_excerpt(volume->claim_name).text);
    }
    return NULL;
}

/* One that was deleted is made again, or the next pod would wait for it for ever. Where claims
 * cannot be read, only the mark tells that it was made. */
static void supply_claims(struct job_run *run, json_t *marks)
{
    const struct job *job = &run->job;
    for (const struct job_volume *volume = job->volumes; volume < job->volumes + job->volume_count;
         volume++) {
        const char *key = arena_printf(&run->round->arena, "volume-pvc-%s", volume->claim_name);
        bool is_marked = job_run_controlled(run, key) != NULL;
        if (!is_marked)
            json_object_set_new(marks, key, json_string(volume->claim_name));
        if (volume->claim_spec && !claim_of(run, volume) &&
            !(is_marked && round_lacks_kind(run->round, API_CLAIM)))
            round_create(run->round, API_CLAIM, job_claim_make(job, volume), "PVCError");
    }
}

static bool lacks_claim_names(const struct job *job)
{
    VALUE_FOR_EACH (volume, value_get(job->spec, "volumes")) {
        if (text_empty(value_get_text(volume, "volumeClaimName")))
            return true;
    }
    return false;
}

/* Users find their results by these names. */
static void write_claim_names(struct job_run *run)
{
    const struct job *job = &run->job;
    json_t *volumes = json_from_value(value_get(job->spec, "volumes"));
    for (size_t i = 0; i < job->volume_count; i++)
        json_default_text(json_array_get(volumes, i), "volumeClaimName",
                          job->volumes[i].claim_name);
    round_patch(run->round, job->identity, NULL, SAME_VERSION,
                json_pack("{s:{s:o}}", "spec", "volumes", volumes));
}

static const char *sizes_of(const struct job *job, struct arena *arena)
{
    struct buf sizes = {0};
    for (size_t i = 0; i < job->task_count; i++)
        buf_printf(&sizes, "%s%jd", i ? "," : "", (intmax_t)job->tasks[i].replicas);
    const char *text = arena_strdup(arena, buf_text(&sizes));
    buf_free(&sizes);
    return text;
}

/* Returns false if one of them must wait. */
static bool supply_plugins(struct job_run *run, json_t *marks)
{
    struct round *round = run->round;
    const char *sizes = sizes_of(&run->job, &round->arena);
    bool is_resized = !text_equal(sizes, job_run_controlled(run, SIZES_KEY));
    for (enum job_plugin plugin = 0; plugin < JOB_PLUGIN_COUNT; plugin++) {
        const struct job_plugin_info *info = &job_plugin_infos[plugin];
        const char *key = plugin_key(plugin, &round->arena);
        if (!run->job.plugins.is_on[plugin] ||
            (job_run_controlled(run, key) && !(info->set_up && is_resized)))
            continue;
        if (info->set_up && !info->set_up(round, &run->job))
            return false;
        json_object_set_new(marks, key, json_string(info->name));
        json_with(marks, SIZES_KEY, info->set_up ? json_string(sizes) : NULL);
    }
    return true;
}

/* Takes over `marks`. It touches no other part of the status, and so needs no version. */
static void write_marks(struct job_run *run, json_t *marks)
{
    round_next_stage(run->round);
    round_patch(run->round, run->job.identity, "status", SAME_OBJECT,
                json_pack("{s:{s:o}}", "status", "controlledResources", marks));
}

bool job_fittings_supply(struct job_run *run)
{
    struct round *round = run->round;
    if (lacks_claim_names(&run->job)) {
        if (!run->is_written) /* A list can be patched only at the version that was read. */
            write_claim_names(run);
        return false;
    }
    size_t deeds_before = round->deeds.count;
    json_t *marks = json_object();
    supply_claims(run, marks);
    bool is_whole = supply_plugins(run, marks);
    bool has_news = is_whole && json_object_size(marks);
    if (!is_whole)
        round->deeds.count = deeds_before;
    if (has_news)
        write_marks(run, json_incref(marks));
    json_decref(marks);
    return is_whole && !has_news;
}

/* A set-up that was refused halfway left no mark, so a Job that has just stopped tries them all. */
void job_fittings_remove(struct job_run *run)
{
    bool has_just_stopped = run->old_phase != JOB_NEW && job_is_active(run->old_phase);
    json_t *marks = json_object();
    for (enum job_plugin plugin = 0; plugin < JOB_PLUGIN_COUNT; plugin++) {
        const char *key = plugin_key(plugin, &run->round->arena);
        bool may_exist =
            job_run_controlled(run, key) || (has_just_stopped && run->job.plugins.is_on[plugin]);
        if (!job_plugin_infos[plugin].tear_down || !may_exist)
            continue;
        job_plugin_infos[plugin].tear_down(run->round, &run->job);
        json_object_set_new(marks, key, json_null());
        json_object_set_new(marks, SIZES_KEY, json_null());
    }
    if (json_object_size(marks))
        write_marks(run, json_incref(marks));
    json_decref(marks);
}
