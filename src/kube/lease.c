#include "kube/lease.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/text.h"
#include "base/timestamp.h"

#define API_VERSION "coordination.k8s.io/v1"
#define SETTLED_ANNOTATION "allot.dev/settled"

/* With the usual 15 s: renew every 2 s, give one try 3 s, retry after 1 s, stop after 10 s. */
#define RENEW_PERIOD(duration) ((duration)*2 / 15)
#define CALL_SILENCE(duration) max64((duration) / 5, SECOND_MS)
#define RETRY_PAUSE(duration) ((duration) / 15)
#define WRITE_WINDOW(duration) ((duration)*2 / 3)

bool lease_is_held(const struct lease *lease)
{
    return platform_now_ms(lease->platform) < lease->held_until_ms;
}

static bool names_us(const struct lease *lease)
{
    const char *holder = lease->sighting.holder;
    const char *identity = lease->options.identity;
    if (!lease->sighting.exists || !holder || !text_starts_with(holder, identity))
        return false;
    char next = holder[strlen(identity)];
    return !next || (lease->options.follows && next == '_');
}

static int64_t read_int(const struct value *spec, const char *key)
{
    int64_t number = 0;
    text_to_int(value_get_text(spec, key), &number);
    return max64(0, min64(number, INT32_MAX - 1));
}

/* The watch can lag behind the answers to our own writes. */
static bool is_older(const char *version, const char *known)
{
    int64_t number, known_number;
    return text_to_int(version, &number) && text_to_int(known, &known_number) &&
           number < known_number;
}

/* The holder is on this host, so its clock is ours. It stops when we do, for the same reasons. */
static void follow_holder(struct lease *lease, const struct value *spec)
{
    int64_t unix_ms = lease->platform->unix_ms(lease->platform);
    int64_t renewed_ms = unix_ms;
    const char *renewed = value_get_text(spec, "renewTime");
    if (renewed)
        timestamp_parse(renewed, &renewed_ms);
    const struct sighting *sighting = &lease->sighting;
    lease->term += !lease_is_held(lease);
    lease->held_until_ms =
        sighting->seen_ms - max64(0, unix_ms - renewed_ms) + WRITE_WINDOW(sighting->duration_ms);
}

static void take_sighting(struct lease *lease, const struct value *object)
{
    struct sighting *sighting = &lease->sighting;
    const struct value *metadata = value_get(object, "metadata");
    const struct value *spec = value_get(object, "spec");
    const char *version = value_get_text(metadata, "resourceVersion");
    if (!version || text_equal(version, sighting->version))
        return;
    const char *holder = text_or(value_get_text(spec, "holderIdentity"), NULL);
    bool changed_hands = holder && !text_equal(holder, sighting->holder);
    sighting->exists = true;
    mem_replace(&sighting->version, version);
    mem_replace(&sighting->holder, holder);
    sighting->duration_ms =
        max64(read_int(spec, "leaseDurationSeconds") * SECOND_MS, holder ? SECOND_MS : 0);
    sighting->transitions = read_int(spec, "leaseTransitions");
    sighting->settled =
        !holder && value_get(value_get(metadata, "annotations"), SETTLED_ANNOTATION);
    sighting->seen_ms = platform_now_ms(lease->platform);
    if (!names_us(lease))
        lease->held_until_ms = 0;
    else if (lease->options.follows && !lease->leaving)
        follow_holder(lease, spec);
    if (changed_hands && !names_us(lease))
        log_info("standing by: %s holds Lease %s/%s", holder, lease->options.ns,
                 lease->options.name);
}

static void on_put(void *context, const struct value *object)
{
    struct lease *lease = context;
    const char *version = value_get_text(value_get(object, "metadata"), "resourceVersion");
    lease->in_list = true;
    /* A list is believed even if it goes back, as it does when etcd is restored. */
    if (!lease->watch.loaded || !is_older(version, lease->sighting.version))
        take_sighting(lease, object);
}

/* Deleting the Lease does not stop its holder, who may write for a whole duration more. */
static void on_remove(void *context, const struct value *object)
{
    (void)object;
    struct lease *lease = context;
    if (lease->sighting.exists)
        lease->sighting.seen_ms = platform_now_ms(lease->platform);
    lease->sighting.exists = lease->sighting.settled = false;
    mem_replace(&lease->sighting.version, NULL);
}

static void on_begin_list(void *context)
{
    struct lease *lease = context;
    lease->in_list = false;
}

static void on_end_list(void *context)
{
    struct lease *lease = context;
    if (!lease->in_list)
        on_remove(lease, NULL);
}

static struct api_target target_of(const struct lease *lease, const char *name)
{
    return (struct api_target){API_VERSION, "leases", lease->options.ns, .name = name};
}

void lease_init(struct lease *lease, struct platform *platform, const struct lease_options *options,
                int64_t watch_timeout_s)
{
    *lease = (struct lease){platform, .options = *options};
    lease->field_selector = text_printf("metadata.name=%s", options->name);
    const struct watch_options watching = {
        target_of(lease, NULL),
        lease->field_selector,
        .lane = LANE_LEASE,
        watch_timeout_s,
        .sink = {on_begin_list, on_end_list, on_put, on_remove, lease},
    };
    watch_init(&lease->watch, platform, &watching);
}

void lease_free(struct lease *lease)
{
    platform_cancel(lease->platform, &lease->call);
    watch_free(&lease->watch);
    free(lease->field_selector);
    free(lease->sighting.holder);
    free(lease->sighting.version);
}

static void on_written(struct lease *lease)
{
    int64_t duration_ms = lease->options.duration_ms;
    lease->next_call_ms = lease->leaving ? 0 : lease->called_ms + RENEW_PERIOD(duration_ms);
    if (!names_us(lease) || lease->leaving)
        return;
    /* A renewal that is confirmed too late revives no term. */
    if (lease->call_purpose == LEASE_ACQUIRE)
        lease->term++;
    else if (!lease_is_held(lease))
        return;
    lease->held_until_ms = lease->called_ms + WRITE_WINDOW(duration_ms);
}

static void on_done(void *context, const struct http_response *response)
{
    struct lease *lease = context;
    struct document document = {0};
    struct err err;
    const struct value *object =
        document_parse(&document, response->body, strlen(response->body), &err);
    const char *version = value_get_text(value_get(object, "metadata"), "resourceVersion");
    lease->call = NULL;
    if (status_is_success(response->status) && version) {
        if (!is_older(version, lease->sighting.version))
            take_sighting(lease, object);
        on_written(lease);
    } else {
        log_write(response->status == STATUS_CONFLICT ? LEVEL_INFO : LEVEL_WARN,
                  "cannot write Lease %s/%s: %s", lease->options.ns, lease->options.name,
                  api_failure(response).text);
        lease->next_call_ms =
            platform_now_ms(lease->platform) + RETRY_PAUSE(lease->options.duration_ms);
        /* The write may have landed, and the watch may be what is broken. */
        if (lease->watch.loaded)
            watch_relist(&lease->watch);
    }
    document_free(&document);
}

static json_t *make_spec(const struct lease *lease, enum lease_write purpose)
{
    if (purpose == LEASE_RELEASE)
        return json_pack("{s:s}", "holderIdentity", "");
    struct timestamp now = timestamp_micros(lease->platform->unix_ms(lease->platform));
    json_t *spec =
        json_pack("{s:o, s:I, s:s}", "holderIdentity", json_printable(lease->options.identity),
                  "leaseDurationSeconds", (json_int_t)(lease->options.duration_ms / SECOND_MS),
                  "renewTime", now.text);
    if (purpose == LEASE_ACQUIRE) {
        json_int_t transitions = lease->sighting.transitions + lease->sighting.exists;
        json_object_set_new(spec, "acquireTime", json_string(now.text));
        json_object_set_new(spec, "leaseTransitions", json_integer(transitions));
    }
    return spec;
}

/* A whole object to create, or a merge patch of the version that was last seen. */
static char *make_body(const struct lease *lease, enum lease_write purpose)
{
    json_t *metadata = json_pack("{s:o}", "name", json_printable(lease->options.name));
    if (lease->sighting.exists) {
        bool settled = purpose == LEASE_RELEASE && lease->leaving_settled;
        json_object_set_new(metadata, "resourceVersion", json_printable(lease->sighting.version));
        json_object_set_new(metadata, "annotations",
                            json_pack("{s:s?}", SETTLED_ANNOTATION, settled ? "true" : NULL));
    }
    return json_to_text_new(json_pack("{s:s, s:s, s:o, s:o}", "apiVersion", API_VERSION, "kind",
                                      "Lease", "metadata", metadata, "spec",
                                      make_spec(lease, purpose)));
}

static void write_lease(struct lease *lease, enum lease_write purpose)
{
    bool exists = lease->sighting.exists;
    char *path = api_path(target_of(lease, exists ? lease->options.name : NULL));
    char *body = make_body(lease, purpose);
    const struct http_request request = {
        LANE_LEASE,
        exists ? "PATCH" : "POST",
        path,
        exists ? CONTENT_MERGE_PATCH : CONTENT_JSON,
        body,
        CALL_SILENCE(lease->options.duration_ms),
        .on_done = on_done,
        .context = lease,
    };
    if (purpose == LEASE_ACQUIRE)
        lease->came_settled = lease->sighting.settled;
    lease->call_purpose = purpose;
    lease->called_ms = platform_now_ms(lease->platform);
    lease->call = lease->platform->send(lease->platform, &request);
    free(path);
    free(body);
}

/* When the next write is due, or NEVER, and what for. */
static int64_t plan(const struct lease *lease, enum lease_write *purpose)
{
    const struct sighting *sighting = &lease->sighting;
    *purpose = lease->leaving ? LEASE_RELEASE : lease_is_held(lease) ? LEASE_RENEW : LEASE_ACQUIRE;
    if (lease->call || lease->options.follows)
        return NEVER;
    if (*purpose == LEASE_RELEASE)
        return names_us(lease) ? lease->next_call_ms : NEVER;
    if (*purpose == LEASE_RENEW)
        return lease->next_call_ms;
    if (!lease->watch.loaded)
        return NEVER;
    bool is_free = !sighting->holder || text_equal(sighting->holder, lease->options.identity);
    return max64(lease->next_call_ms, is_free ? 0 : sighting->seen_ms + sighting->duration_ms);
}

int64_t lease_tick(struct lease *lease)
{
    int64_t deadline_ms = watch_tick(&lease->watch);
    enum lease_write purpose;
    int64_t due_ms = plan(lease, &purpose);
    if (due_ms <= platform_now_ms(lease->platform))
        write_lease(lease, purpose);
    else
        deadline_ms = min64(deadline_ms, due_ms);
    return lease_is_held(lease) ? min64(deadline_ms, lease->held_until_ms) : deadline_ms;
}

void lease_leave(struct lease *lease, bool settled)
{
    lease->leaving = true;
    lease->leaving_settled = settled;
    lease->held_until_ms = 0;
    lease->next_call_ms = 0;
}

bool lease_has_left(const struct lease *lease)
{
    return lease->leaving && !lease->call && (lease->options.follows || !names_us(lease));
}
