#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/quantity.h"
#include "base/words.h"
#include "cli/manifests.h"
#include "cli/nouns.h"

#define DEFAULT_AMOUNTS "cpu=1000m,memory=100Mi"
#define NAME_LABEL "job.volcano.sh"
#define TASK_NAME "default0" /* What admission calls a first task that has no name. */

struct settings {
    const char *path;
    bool strict;

    const char *image, *command, *scheduler;
    const char *requests, *limits; /* NULL unless given. */
    int64_t replicas, min;
    struct buf given; /* Which of the flags that shape a Job were. */
};

static struct settings default_settings(struct session *session)
{
    struct settings settings = {.image = "busybox", .replicas = 1, .min = 1};
    if (session->persona != AS_ALLOT)
        settings.scheduler = "volcano";
    if (session->persona == AS_SHORT_FORM) {
        settings.image = text_or(getenv("VOLCANO_DEFAULT_IMAGE"), settings.image);
        settings.scheduler = text_or(getenv("VOLCANO_SCHEDULER_NAME"), settings.scheduler);
        session->usual_ns = getenv("VOLCANO_DEFAULT_JOB_NAMESPACE");
    }
    return settings;
}

static struct flags run_flags(struct settings *settings, struct arena *arena)
{
    struct buf *given = &settings->given;
    const struct flag flags[] = {
        {"filename", "FILE", "YAML or JSON, or - for standard input.", 'f',
         .text = &settings->path},
        manifests_validate_flag(&settings->strict),
        {"image", "IMAGE", "Default: busybox.", 'i', .text = &settings->image, .moot = given},
        {"command", "WORDS", "What to run, quoted as in a shell. Default: the\nimage's own.", 'c',
         .text = &settings->command, .moot = given, .may_be_empty = true},
        {"replicas", "N", "How many pods. Default: 1.", 'r', .number = &settings->replicas, 0,
         INT32_MAX, .moot = given},
        {"min", "N", "How many must start together. Default: 1.", 'm', .number = &settings->min, 0,
         INT32_MAX, .moot = given},
        {"requests", "AMOUNTS", "Of each pod. Default: " DEFAULT_AMOUNTS ".", 'R',
         .text = &settings->requests, .moot = given, .keeps_empty = true},
        {"limits", "AMOUNTS", "Likewise. A default gives way to the other flag.", 'L',
         .text = &settings->limits, .moot = given, .keeps_empty = true},
        {"scheduler", "NAME", "Default: the controller's; as vcctl, volcano.", 'S',
         .text = &settings->scheduler, .moot = given, .keeps_empty = true},
    };
    return FLAGS_COPY(arena, flags);
}

/* Fills in `amounts` from text such as cpu=2,memory=1Gi. */
static bool parse_amounts(struct session *session, const char *flag, const char *text,
                          json_t *amounts)
{
    struct strings items = text_split_list(session->arena, text ? text : DEFAULT_AMOUNTS);
    for (size_t i = 0; i < items.count; i++) {
        struct strings sides = text_split(session->arena, items.items[i], '=');
        struct quantity quantity;
        bool ok = sides.count == 2 && *sides.items[0] &&
                  quantity_parse(sides.items[1], IN_MILLI, &quantity) && quantity.amount >= 0 &&
                  json_object_set_new(amounts, sides.items[0], json_string(sides.items[1])) == 0;
        if (!ok)
            return session_misused(session, "--%s: %s is not a resource and an amount, as in cpu=2",
                                   flag, text_excerpt(items.items[i]).text);
    }
    return true;
}

static int64_t milli_of(const json_t *amount)
{
    struct quantity quantity;
    CHECK(quantity_parse(json_string_value(amount), IN_MILLI, &quantity));
    return quantity.amount;
}

/*
 * No pod may ask for more than its limit, or for a device without one. Such a Job would be
 * created and never start, so whichever side is a default gives way.
 */
static bool reconcile(struct session *session, const struct settings *settings, json_t *requests,
                      json_t *limits)
{
    for (void *at = json_object_iter(requests); at; at = json_object_iter_next(requests, at)) {
        const char *resource = json_object_iter_key(at);
        json_t *request = json_object_iter_value(at);
        json_t *limit = json_object_get(limits, resource);
        bool is_device = strchr(resource, '/') != NULL;
        bool conflicts = limit ? milli_of(request) > milli_of(limit) : is_device;
        if (!conflicts)
            continue;
        if (!limit || !settings->limits)
            json_object_set(limits, resource, request);
        else if (!settings->requests)
            json_object_iter_set(requests, at, limit);
        else
            return session_misused(session, "--requests: %s=%s is above its limit of %s", resource,
                                   json_string_value(request), json_string_value(limit));
    }
    return true;
}

static bool add_resources(struct session *session, const struct settings *settings,
                          json_t *container)
{
    json_t *requests = json_object();
    json_t *limits = json_object();
    json_object_set_new(container, "resources",
                        json_pack("{s:o, s:o}", "requests", requests, "limits", limits));
    return parse_amounts(session, "requests", settings->requests, requests) &&
           parse_amounts(session, "limits", settings->limits, limits) &&
           reconcile(session, settings, requests, limits);
}

static bool add_command(struct session *session, const char *line, json_t *container)
{
    struct strings words;
    if (!words_split(line, session->arena, &words))
        return session_misused(session, "--command: %s ends inside a quote or an escape",
                               text_excerpt(line).text);
    json_t *command = json_array();
    json_object_set_new(container, "command", command);
    for (size_t i = 0; i < words.count; i++) {
        if (json_array_append_new(command, json_string(words.items[i])) != 0)
            return session_misused(session, "--command: %s is not UTF-8", text_excerpt(line).text);
    }
    return true;
}

static json_t *make_job(const char *name, const struct settings *settings, json_t *container)
{
    json_t *metadata = json_pack("{s:o, s:{s:o}}", "name", json_printable(name), "labels",
                                 NAME_LABEL, json_printable(name));
    json_t *template = json_pack("{s:o, s:{s:s, s:[O]}}", "metadata", metadata, "spec",
                                 "restartPolicy", "Never", "containers", container);
    json_t *task = json_pack("{s:s, s:I, s:o}", "name", TASK_NAME, "replicas",
                             (json_int_t)settings->replicas, "template", template);
    json_t *spec =
        json_pack("{s:I, s:[o]}", "minAvailable", (json_int_t)settings->min, "tasks", task);
    if (!text_empty(settings->scheduler))
        json_object_set_new(spec, "schedulerName", json_printable(settings->scheduler));
    return json_pack("{s:s, s:s, s:{s:o}, s:o}", "apiVersion", job_noun.api_version, "kind",
                     job_noun.kind, "metadata", "name", json_printable(name), "spec", spec);
}

static void print_receipt(struct session *session, const char *ns, const char *name)
{
    (void)ns;
    buf_printf(&session->out, "run job %s successfully\n", name);
}

static bool create(struct session *session, json_t *job)
{
    struct api_target jobs = session_target(session, NULL);
    if (!client_create(&session->client, jobs, job, true, &session->err))
        return session_blame(session, jobs.ns, session->name);
    print_receipt(session, jobs.ns, session->name);
    return true;
}

static bool run_from_flags(struct session *session, const struct settings *settings)
{
    if (!session->name)
        return session_misused(session, "name a Job, or a file with --filename");
    if (settings->min > settings->replicas)
        return session_misused(session, "--min: %" PRId64 " is more than --replicas, %" PRId64,
                               settings->min, settings->replicas);
    json_t *container =
        json_pack("{s:o, s:o, s:s}", "name", json_printable(session->name), "image",
                  json_printable(settings->image), "imagePullPolicy", "IfNotPresent");
    bool ok = add_resources(session, settings, container) &&
              (!settings->command || add_command(session, settings->command, container)) &&
              session_connect(session) &&
              create(session, make_job(session->name, settings, container));
    json_decref(container);
    return ok;
}

static bool run_from_file(struct session *session, struct settings *settings)
{
    if (session->name) {
        buf_separate(&settings->given, ", ");
        buf_append_text(&settings->given, "the name");
    }
    if (settings->given.length)
        fprintf(stderr, "warning: with a file, these have no effect: %s\n", settings->given.bytes);
    return manifests_create(session, settings->path, settings->strict, print_receipt);
}

bool job_run(struct session *session)
{
    struct settings settings = default_settings(session);
    bool ok = session_parse(session, run_flags(&settings, session->arena));
    if (ok)
        ok = settings.path ? run_from_file(session, &settings) : run_from_flags(session, &settings);
    buf_free(&settings.given);
    return ok;
}
