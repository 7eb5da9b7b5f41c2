#include "control/job.h"

#include "base/number.h"
#include "base/timestamp.h"
#include "control/command.h"
#include "control/job_flow.h"
#include "control/job_policies.h"
#include "control/job_slots.h"
#include "control/job_supply.h"

/* It is obeyed in the write that remembers it, and deleted after that. Returns it, or NULL. */
static const struct cached *obey_command(struct job_run *run)
{
    struct round *round = run->round;
    struct order command = command_for(round);
    bool is_obeyed = command.object && text_equal(command.object->uid, run->memory.command_uid);
    run->memory.command_uid = command.object ? command.object->uid : NULL;
    if (!command.object || is_obeyed)
        return command.object;
    const struct incident incident = {
        .action = (enum job_action)strings_index(STRINGS_OF(job_action_names), command.action)};
    const char *phase = run->fault ? "invalid" : job_phase_names[run->phase];
    if (job_act(
            run, &incident,
            (struct grounds){"CommandIssued",
                             arena_printf(&round->arena, "it got the command %s", command.action)}))
        round_notice(round, false, "CommandIssued", "%s, by Command %s", command.action,
                     command.object->name);
    else
        round_notice(round, true, "CommandIgnored", "%s means nothing to a Job that is %s",
                     text_excerpt(command.action).text, phase);
    return command.object;
}

/* One that has started is left as it is until its spec is mended: an edit must not end it. */
static void judge_spec(struct job_run *run)
{
    const struct grounds invalid = {INVALID_REASON, run->fault};
    bool has_failed_for_it = run->phase == JOB_FAILED && text_equal(run->reason, INVALID_REASON);
    if (run->fault && run->phase == JOB_NEW) {
        job_fail(run, invalid);
    } else if (run->fault && (job_is_active(run->phase) || has_failed_for_it)) {
        run->reason = invalid.reason;
        run->message = invalid.message;
    } else if (has_failed_for_it) {
        run->phase = JOB_NEW;
        run->version = 0;
    }
}

static void show_hindrance(struct job_run *run)
{
    if (run->phase != JOB_PENDING && run->phase != JOB_RUNNING)
        return;
    struct grounds hindrance = job_hindrance(run);
    run->reason = hindrance.reason;
    run->message = hindrance.message;
}

static void decide(struct job_run *run)
{
    if (run->fault && job_is_active(run->phase))
        return;
    job_slots_follow(run);
    if (job_is_active(run->phase))
        job_raise_standing(run);
    /* One step a round, so that every phase is seen. */
    if (run->phase == run->old_phase || run->phase == JOB_NEW)
        job_advance(run);
    show_hindrance(run);
}

static void announce_trouble(struct job_run *run)
{
    const char *shown = value_get_text(value_get(run->old_status, "state"), "message");
    bool is_trouble = run->reason && (run->phase == JOB_PENDING || run->phase == JOB_FAILED ||
                                      text_equal(run->reason, INVALID_REASON));
    if (is_trouble && !text_equal(run->message, shown) && run->reason != run->round->failure.reason)
        round_notice(run->round, true, run->reason, "%s", text_or(run->message, ""));
    if (run->old_phase == JOB_NEW && run->job.warning)
        round_notice(run->round, true, "PluginError", "%s", run->job.warning);
}

/* An unreadable spec says nothing sure about slots, so all that is remembered stays as it is. */
static json_t *frozen_status(const struct job_run *run)
{
    json_t *status = json_copy_object(run->old_status);
    json_t *state = json_open_object(status, "state");
    json_object_set_new(state, "reason", json_printable(run->reason));
    json_object_set_new(state, "message", json_printable(run->message));
    return status;
}

/* Returns whether it is written. A Job that Volcano has finished is not written to at all. */
static bool write_status(struct job_run *run)
{
    if (run->is_adopted && job_is_final(run->old_phase) && run->phase == run->old_phase)
        return false;
    bool is_frozen = run->fault && job_is_active(run->phase) && run->phase == run->old_phase;
    announce_trouble(run);
    return round_set_status(run->round, run->old_status,
                            is_frozen ? frozen_status(run) : job_run_status(run));
}

static void expire(struct job_run *run)
{
    int64_t ended_ms;
    const char *ended = value_get_text(value_get(run->old_status, "state"), "lastTransitionTime");
    if (!job_is_final(run->old_phase) || run->job.ttl_s == NOT_SET || !ended ||
        !timestamp_parse(ended, &ended_ms))
        return;
    int64_t due_unix_ms = ended_ms + run->job.ttl_s * SECOND_MS;
    if (due_unix_ms > run->round->unix_ms)
        round_wake_at(run->round, due_unix_ms);
    else if (!run->round->deeds.count && !job_flow_awaits_end(run->round, run->job.metadata))
        round_delete(run->round, run->job.identity, SAME_VERSION, "Foreground");
}

static void act(struct job_run *run, const struct cached *command)
{
    struct round *round = run->round;
    run->is_written = write_status(run);
    if (run->is_written)
        round_commit(round);
    bool needs_pods = job_is_active(run->phase) && !run->fault;
    if (needs_pods)
        job_resize_group(run);
    size_t deeds_before = round->deeds.count;
    job_clear_away(run);
    /* The write of a status proves as much. */
    if (!run->is_written && round->deeds.count > deeds_before)
        round_witness_subject(round);
    if (command)
        round_delete(round, command, SAME_OBJECT, NULL);
    if (needs_pods)
        job_supply(run);
    expire(run);
}

void job_reconcile(struct round *round)
{
    if (round->subject->terminating)
        return;
    struct decoder decoder = {.root = round_read(round, round->subject)};
    struct job_run run;
    job_run_begin(&run, round, &decoder);
    judge_spec(&run);
    decide(&run);
    /* After the pods, so that what had ended by then is kept; and only in a phase that was seen. */
    const struct cached *command =
        run.phase == run.old_phase || run.old_phase == JOB_NEW ? obey_command(&run) : NULL;
    act(&run, command);
    job_run_end(&run);
    decoder_free(&decoder);
}
