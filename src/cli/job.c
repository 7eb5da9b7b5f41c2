#include <string.h>
#include <time.h>

#include "base/timestamp.h"
#include "cli/commands.h"
#include "cli/nouns.h"

#define TYPE_LABEL "volcano.sh/job-type"

struct listing {
    struct session *session;
    const char *queue, *scheduler, *part_of_name; /* NULL lets all pass. */
};

static const char *headings[] = {"Name", "Creation", "Phase", "JobType", "Replicas"};

static const struct {
    const char *heading, *status_field;
} counters[] = {
    {"Min", "minAvailable"},      {"Pending", "pending"}, {"Running", "running"},
    {"Succeeded", "succeeded"},   {"Failed", "failed"},   {"Unknown", "unknown"},
    {"RetryCount", "retryCount"},
};

static int64_t count_of(const struct value *object, const char *key)
{
    int64_t count;
    return text_to_int(text_or(value_get_text(object, key), ""), &count) ? count : 0;
}

static int64_t count_replicas(const struct value *spec)
{
    int64_t replicas = 0;
    VALUE_FOR_EACH (task, value_get(spec, "tasks"))
        replicas = add64(replicas, count_of(task, "replicas"));
    return replicas;
}

static void add_local_date(struct table *table, const char *timestamp)
{
    char date[sizeof "2006-01-02"] = "";
    int64_t unix_ms;
    if (timestamp && timestamp_parse(timestamp, &unix_ms)) {
        time_t seconds = unix_ms / SECOND_MS;
        struct tm parts;
        strftime(date, sizeof date, "%Y-%m-%d", localtime_r(&seconds, &parts));
    }
    table_add(table, date);
}

static bool passes(const char *wanted, const char *found)
{
    return !wanted || text_equal(wanted, found);
}

static bool is_wanted(const struct listing *listing, const struct value *job)
{
    const struct value *spec = value_get(job, "spec");
    const char *name = text_or(value_get_text(value_get(job, "metadata"), "name"), "");
    return passes(listing->queue, value_get_text(spec, "queue")) &&
           passes(listing->scheduler, value_get_text(spec, "schedulerName")) &&
           strstr(name, text_or(listing->part_of_name, ""));
}

static void add_job(void *context, const struct value *job)
{
    const struct listing *listing = context;
    if (!is_wanted(listing, job))
        return;
    struct table *table = &listing->session->table;
    const struct value *metadata = value_get(job, "metadata");
    const struct value *status = value_get(job, "status");
    if (listing->session->all_namespaces)
        table_add(table, value_get_text(metadata, "namespace"));
    table_add(table, value_get_text(metadata, "name"));
    add_local_date(table, value_get_text(metadata, "creationTimestamp"));
    table_add(table, value_get_text(value_get(status, "state"), "phase"));
    table_add(table, text_or(value_get_text(value_get(metadata, "labels"), TYPE_LABEL), "Batch"));
    table_add_number(table, count_replicas(value_get(job, "spec")));
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        table_add_number(table, count_of(status, counters[i].status_field));
    table_end_row(table);
}

static void add_headings(struct session *session)
{
    struct table *table = &session->table;
    if (session->all_namespaces)
        table_add(table, "Namespace");
    table_add_all(table, STRINGS_OF(headings));
    for (size_t i = 0; i < COUNT_OF(counters); i++)
        table_add(table, counters[i].heading);
    table_end_row(table);
}

bool job_list(struct session *session)
{
    struct listing listing = {.session = session};
    const struct flag flags[] = {
        {"queue", "NAME", "Only the Jobs of this queue.", 'q', .text = &listing.queue,
         .may_be_empty = true},
        {"scheduler", "NAME", "Only the Jobs that name this scheduler.", 'S',
         .text = &listing.scheduler, .may_be_empty = true},
        {"selector", "TEXT", "Only the Jobs with this in their name.",
         .text = &listing.part_of_name, .may_be_empty = true},
    };
    if (!session_parse(session, FLAGS_COPY(session->arena, flags)) || !session_connect(session))
        return false;
    if (session->name)
        return job_describe(session);
    add_headings(session);
    if (!session_visit(session, add_job, &listing))
        return false;
    session_show_table(session);
    return true;
}

static bool job_view(struct session *session)
{
    return session_start(session) && job_describe(session);
}

bool job_suspend(struct session *session)
{
    return session_start(session) && session_send_command(session, "AbortJob");
}

bool job_resume(struct session *session)
{
    return session_start(session) && session_send_command(session, "ResumeJob");
}

bool job_delete(struct session *session)
{
    if (!session_start(session) || !session_delete(session))
        return false;
    const char *deed = session->persona == AS_SHORT_FORM ? "cancel" : "delete";
    buf_printf(&session->out, "%s job %s successfully\n", deed, session->name);
    return true;
}

static const struct verb verbs[] = {
    {"run", "Create a Job from flags, or the Jobs of a file.",
     "  allot job run -f train.yaml\n"
     "  allot job run hello -r 4 -m 4 -L nvidia.com/gpu=1 -c 'nvidia-smi -L'\n",
     ON_ONE_OR_MORE, job_run},
    {"list", "List Jobs, with their pods counted by phase.",
     "  allot job list\n"
     "  allot job list --all-namespaces --queue research\n",
     ON_ALL, job_list},
    {"view", "Show all of a Job, and its Events.", "  allot job view train -n ml\n", ON_ONE,
     job_view},
    {"suspend", "Ask the controller to stop a Job's pods, and keep the Job.",
     "  allot job suspend train\n", ON_ONE, job_suspend},
    {"resume", "Ask the controller to start a suspended Job again.", "  allot job resume train\n",
     ON_ONE, job_resume},
    {"delete", "Delete a Job and its pods.", "  allot job delete train\n", ON_ONE, job_delete},
    {0},
};

const struct noun job_noun = {"job", "Job", "batch.volcano.sh/v1alpha1", "jobs", true, verbs};

enum exit_status job_command(struct strings arguments, struct arena *arena)
{
    return noun_run(&job_noun, AS_ALLOT, arguments, arena);
}
