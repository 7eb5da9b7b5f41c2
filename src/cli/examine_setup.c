/* The checks of how allot is installed: rights, definitions, and who else schedules. */
#include <string.h>

#include "base/number.h"
#include "base/timestamp.h"
#include "cli/examination.h"
#include "control/api_kinds.h"
#include "dialect/kinds.h"
#include "view/age.h"

#define OWN_AGENT "allot" /* As the API server names us in managedFields. */
#define RECENT_MS (10 * MINUTE_MS)

static const struct ailment short_sighted = {CHECK_ACCESS, "UserForbidden",
                                             "you may not list all that the scheduler reads",
                                             "Run this as a cluster's administrator, or have one "
                                             "allow you to list these in all namespaces."};
static const struct ailment powerless = {
    CHECK_ACCESS, "SchedulerForbidden", "the scheduler's service account lacks rights",
    "Upgrade the chart's release, which restores its roles, or apply deploy/rbac.yaml."};
static const struct ailment undefined = {
    CHECK_CRDS, "MissingCRDs",
    "some kinds are not defined, so gangs, queues or Jobs cannot be made",
    "Apply the definitions. Helm does that only at the first install."};
static const struct ailment unattended = {
    CHECK_CONTROLLER, "JobsUnanswered", "no controller has taken up some Jobs",
    "Start `allot controller`. If it runs, its log says what it cannot do."};
static const struct ailment rivalled = {
    CHECK_RIVALS, "RivalScheduler", "another scheduler answers to one of allot's names",
    "Scale the other scheduler to 0, or take the name out of allot's --scheduler-name. Two with "
    "one name give the same card away twice."};
static const struct ailment unelected = {CHECK_RIVALS, "NoLeaderElection",
                                         "several replicas of the scheduler act at once",
                                         "Give them --leader-elect."};

struct right {
    const char *verb, *api_version, *resource, *subresource;
};

static json_t *make_review(const struct installation *installation, struct right right)
{
    const char *slash = strchr(right.api_version, '/');
    size_t group_length = slash ? (size_t)(slash - right.api_version) : 0;
    json_t *attributes =
        json_pack("{s:s, s:s%, s:s, s:s*}", "verb", right.verb, "group", right.api_version,
                  group_length, "resource", right.resource, "subresource", right.subresource);
    json_t *user =
        json_sprintf("system:serviceaccount:%s:%s", installation->ns, installation->account);
    json_t *groups = json_pack("[s, s, o]", "system:authenticated", "system:serviceaccounts",
                               json_sprintf("system:serviceaccounts:%s", installation->ns));
    return json_pack("{s:s, s:s, s:{s:o, s:o, s:o}}", "apiVersion", "authorization.k8s.io/v1",
                     "kind", "SubjectAccessReview", "spec", "user", user, "groups", groups,
                     "resourceAttributes", attributes);
}

/* Returns false if the question could not be asked. A review is not stored. */
static bool review(struct examination *examination, struct right right, struct buf *lacking)
{
    struct lookout *lookout = &examination->lookout;
    const struct api_target reviews = {"authorization.k8s.io/v1",
                                       .resource = "subjectaccessreviews"};
    struct err err;
    const struct value *answer = client_create(
        &lookout->client, reviews, make_review(&lookout->installation, right), false, &err);
    if (answer && !text_equal(value_get_text(value_get(answer, "status"), "allowed"), "true")) {
        buf_separate(lacking, ", ");
        buf_printf(lacking, "%s %s%s%s", right.verb, right.resource, right.subresource ? "/" : "",
                   text_or(right.subresource, ""));
    }
    return answer != NULL;
}

static bool review_scheduler(struct examination *examination, struct buf *lacking)
{
    static const struct right writes[] = {
        {"create", "v1", "pods", "binding"}, {"patch", "v1", "pods", "status"},
        {"patch", "v1", "pods", NULL},       {"delete", "v1", "pods", NULL},
        {"create", "v1", "events", NULL},
    };
    static const char *const reads[] = {"list", "watch"};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(writes); i++)
        ok = review(examination, writes[i], lacking);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        bool is_needed = !kinds[kind].optional || kind == KIND_QUEUE || kind == KIND_POD_GROUP;
        for (size_t i = 0; ok && is_needed && i < COUNT_OF(reads); i++) {
            struct right right = {reads[i], kinds[kind].api_version, kinds[kind].resource, NULL};
            ok = review(examination, right, lacking);
        }
    }
    return ok;
}

void examine_access(struct examination *examination)
{
    struct checkup *checkup = &examination->checkup;
    const struct installation *installation = &examination->lookout.installation;
    struct buf list = {0};
    observer_list_gaps(&examination->lookout.observer, &list);
    if (list.length)
        checkup_add(checkup, &short_sighted, "kubectl auth can-i --list", "%s", list.bytes);
    buf_truncate(&list, 0);
    bool is_reviewed =
        installation->pod && !examination->is_extender && review_scheduler(examination, &list);
    if (list.length)
        checkup_add(checkup, &powerless, NULL, "%s/%s may not %s", installation->ns,
                    installation->account, list.bytes);
    checkup->passed[CHECK_ACCESS] = is_reviewed ? "you and the scheduler have the rights needed"
                                                : "you may read all that the scheduler does";
    buf_free(&list);
}

/* Discovery is open to every user, unlike the definitions themselves. */
void examine_crds(struct examination *examination)
{
    struct client *client = &examination->lookout.client;
    struct checkup *checkup = &examination->checkup;
    checkup->passed[CHECK_CRDS] = "Jobs, PodGroups, Queues and the rest are defined";
    for (enum api_kind kind = 0; kind < API_KIND_COUNT; kind++) {
        const struct api_kind_info *info = &api_kinds[kind];
        struct err err;
        if (!strstr(info->api_version, ".volcano.sh/"))
            continue;
        const struct value *served =
            client_get(client, (struct api_target){info->api_version, .resource = ""}, &err);
        if (!served && client->status != STATUS_NOT_FOUND) {
            checkup->skipped[CHECK_CRDS] = arena_strdup(examination->arena, err.text);
            return;
        }
        if (!value_find(value_get(served, "resources"), "name", info->resource))
            checkup_add(checkup, &undefined, "kubectl apply --server-side -f deploy/chart/crds",
                        "%s of %s", info->name, info->api_version);
    }
}

/* Says why a check could not be made, after a request of the client has failed. */
static void skip(struct examination *examination, enum check check, const char *resource,
                 const struct err *err)
{
    struct arena *arena = examination->arena;
    examination->checkup.skipped[check] =
        examination->lookout.client.status == STATUS_FORBIDDEN
            ? arena_printf(arena, "you may not list all %s", resource)
            : arena_printf(arena, "cannot list %s: %s", resource, err->text);
}

static void examine_job(void *context, const struct value *job)
{
    struct examination *examination = context;
    const struct value *metadata = value_get(job, "metadata");
    const char *created = value_get_text(metadata, "creationTimestamp");
    int64_t created_ms;
    if (value_get(value_get(job, "status"), "state") || !created ||
        !timestamp_parse(created, &created_ms) ||
        max64(0, loop_unix_ms() - created_ms) < examination->patience_ms)
        return;
    checkup_add(&examination->checkup, &unattended, NULL, "%s/%s has waited %s",
                text_or(value_get_text(metadata, "namespace"), ""),
                text_or(value_get_text(metadata, "name"), ""),
                age_of(created, loop_unix_ms()).text);
}

void examine_controller(struct examination *examination)
{
    const struct api_kind_info *info = &api_kinds[API_JOB];
    const struct list_query jobs = {.target = {info->api_version, .resource = info->resource}};
    struct client *client = &examination->lookout.client;
    struct err err;
    if (client_list(client, &jobs, examine_job, examination, &err))
        examination->checkup.passed[CHECK_CONTROLLER] = "no Job is unanswered";
    else if (client->status == STATUS_NOT_FOUND)
        examination->checkup.skipped[CHECK_CONTROLLER] = "Jobs are not defined";
    else
        skip(examination, CHECK_CONTROLLER, info->resource, &err);
}

/* The newest sign of some other program under one name. */
struct trace {
    struct arena *arena;
    int64_t unix_ms;
    const char *words;
};

/* The program that wrote it last, unless that is allot; else NULL. */
static const char *foreign_writer(const struct value *object)
{
    const char *writer = NULL;
    const char *written = "";
    VALUE_FOR_EACH (entry, value_get(value_get(object, "metadata"), "managedFields")) {
        const char *time = text_or(value_get_text(entry, "time"), "");
        if (strcmp(time, written) >= 0) {
            writer = value_get_text(entry, "manager");
            written = time;
        }
    }
    return text_equal(writer, OWN_AGENT) ? NULL : writer;
}

static bool is_newer(struct trace *trace, const char *time)
{
    int64_t unix_ms;
    if (!time || !timestamp_parse(time, &unix_ms) || unix_ms <= trace->unix_ms)
        return false;
    trace->unix_ms = unix_ms;
    return true;
}

static void trace_event(void *context, const struct value *event)
{
    struct trace *trace = context;
    const struct value *pod = value_get(event, "involvedObject");
    const char *reason = value_get_text(event, "reason");
    const char *time =
        text_or(value_get_text(event, "lastTimestamp"), value_get_text(event, "eventTime"));
    bool has_bound = text_equal(reason, "Scheduled");
    if ((has_bound || text_equal(reason, "FailedScheduling")) && foreign_writer(event) &&
        is_newer(trace, time))
        trace->words = arena_printf(
            trace->arena, "%s %s pod %s/%s %s ago", foreign_writer(event),
            has_bound ? "bound" : "turned down", text_or(value_get_text(pod, "namespace"), ""),
            text_or(value_get_text(pod, "name"), ""), age_of(time, loop_unix_ms()).text);
}

static void trace_lease(void *context, const struct value *lease)
{
    struct trace *trace = context;
    const struct value *metadata = value_get(lease, "metadata");
    const struct value *spec = value_get(lease, "spec");
    if (foreign_writer(lease) && !text_empty(value_get_text(spec, "holderIdentity")) &&
        is_newer(trace, value_get_text(spec, "renewTime")))
        trace->words = arena_printf(
            trace->arena, "%s holds the Lease %s/%s as %s", foreign_writer(lease),
            text_or(value_get_text(metadata, "namespace"), ""),
            text_or(value_get_text(metadata, "name"), ""), value_get_text(spec, "holderIdentity"));
}

static void follow_trace(struct examination *examination, const char *name,
                         const struct list_query *query, client_sink *sink, int64_t within_ms)
{
    struct trace trace = {examination->arena, .unix_ms = loop_unix_ms() - within_ms};
    struct err err;
    if (!client_list(&examination->lookout.client, query, sink, &trace, &err))
        skip(examination, CHECK_RIVALS, query->target.resource, &err);
    else if (trace.words)
        checkup_add(&examination->checkup, &rivalled, NULL, "under the name %s, %s", name,
                    trace.words);
}

/* A scheduler signs its Events with its name, and Volcano's and HAMi's name their Leases so too. */
static void look_for_rival(struct examination *examination, const char *name)
{
    const struct list_query events = {{"v1", .resource = "events"},
                                      .field_selector =
                                          arena_printf(examination->arena, "source=%s", name)};
    const struct list_query leases = {
        {"coordination.k8s.io/v1", .resource = "leases"},
        .field_selector = arena_printf(examination->arena, "metadata.name=%s", name)};
    follow_trace(examination, name, &events, trace_event, RECENT_MS);
    follow_trace(examination, name, &leases, trace_lease, MINUTE_MS);
}

void examine_rivals(struct examination *examination)
{
    struct checkup *checkup = &examination->checkup;
    const struct installation *installation = &examination->lookout.installation;
    if (examination->is_extender) {
        checkup->skipped[CHECK_RIVALS] = "allot is only kube-scheduler's extender";
        return;
    }
    struct buf names = {0};
    for (size_t i = 0; i < examination->own_names.count; i++) {
        look_for_rival(examination, examination->own_names.items[i]);
        buf_separate(&names, " or ");
        buf_append_text(&names, examination->own_names.items[i]);
    }
    if (installation->running > 1 && !installation_has_switch(installation, "leader-elect"))
        checkup_add(checkup, &unelected, NULL, "%zu pods run in namespace %s",
                    installation->running, installation->ns);
    checkup->passed[CHECK_RIVALS] =
        arena_printf(examination->arena, "no other scheduler acts as %s", buf_text(&names));
    buf_free(&names);
}
