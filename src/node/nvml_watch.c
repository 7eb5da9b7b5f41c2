#include "node/nvml_watch.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "base/mem.h"
#include "base/number.h"
#include "net/loop.h"
#include "node/nvml_links.h"
#include "node/nvml_reports.h"
#include "node/nvml_vitals.h"

#define ROUNDS_PER_SURVEY 5
#define LINKS_EVERY_MS MINUTE_MS /* They come up late if the fabric manager does. */
#define FIRST_CHECK_POLL_MS 10

enum standing {
    UNCHECKED,
    ANSWERING,
    FAILING
};

struct watched_card {
    const struct watch *watch;
    unsigned index;
    bool is_identified;
    struct identity identity;      /* Other threads may read it once the card is answering. */
    struct nvml_event_set *events; /* NULL while it has no subscription. */
    int64_t drained_ms;            /* Every event from before then has been reported. */
    _Atomic enum standing standing;
};

struct watch {
    const char *sysfs;
    int64_t round_ms, patience_ms;
    struct watched_card *cards;
    size_t card_count;
};

static nvml_result identify(struct watched_card *card)
{
    struct nvml_device *device;
    NVML_TRY(NVML(nvmlDeviceGetHandleByIndex_v2, card->index, &device));
    NVML_TRY(nvml_identify(device, card->watch->sysfs, &card->identity));
    card->is_identified = true;
    return NVML_SUCCESS;
}

static void unsubscribe(struct watched_card *card)
{
    (void)NVML(nvmlEventSetFree, card->events);
    card->events = NULL;
}

static nvml_result subscribe(struct watched_card *card)
{
    unsigned long long types;
    struct nvml_event_set *events;
    NVML_TRY(NVML(nvmlDeviceGetSupportedEventTypes, card->identity.device, &types));
    types &= NVML_EVENT_XID | NVML_EVENT_DOUBLE_BIT_ECC;
    if (!types)
        return NVML_ERROR_NOT_SUPPORTED;
    NVML_TRY(NVML(nvmlEventSetCreate, &events));
    card->events = events;
    nvml_result result = NVML(nvmlDeviceRegisterEvents, card->identity.device, types, events);
    if (result != NVML_SUCCESS)
        unsubscribe(card);
    return result;
}

static json_t *report_about(const struct watched_card *card)
{
    return json_with(json_object(), "uuid",
                     card->is_identified ? json_printable(card->identity.uuid) : NULL);
}

/* A description with a part missing is passed on only if the card is otherwise well. */
static nvml_result survey(const struct watched_card *card, json_t *check)
{
    json_t *description;
    nvml_result result = nvml_survey(&card->identity, &description);
    if (result != NVML_SUCCESS)
        result = nvml_read_vitals(card->identity.device, check);
    if (result != NVML_SUCCESS) {
        json_decref(description);
        return result;
    }
    report_send(REPORT_DESCRIPTION, description);
    json_with(check, "readings", nvml_read_readings(card->identity.device));
    return NVML_SUCCESS;
}

static nvml_result examine(struct watched_card *card, bool in_full, json_t *check)
{
    if (!card->is_identified)
        NVML_TRY(identify(card));
    nvml_result subscribed = card->events ? NVML_SUCCESS : subscribe(card);
    if (subscribed != NVML_SUCCESS)
        json_with(check, "events_error", json_printable(nvml_describe(subscribed)));
    if (in_full)
        NVML_TRY(survey(card, check));
    return nvml_read_vitals(card->identity.device, check);
}

static void check_card(struct watched_card *card, bool in_full)
{
    json_t *check = with_number(json_object(), "index", card->index);
    if (!card->events)
        card->drained_ms = loop_now_ms();
    with_number(check, "drained_ms", card->drained_ms);
    nvml_result result = examine(card, in_full, check);
    if (result != NVML_SUCCESS)
        json_with(check, "error", json_printable(nvml_describe(result)));
    json_object_update_new(check, report_about(card));
    report_send(REPORT_CHECK, check);
    card->standing = result == NVML_SUCCESS ? ANSWERING : FAILING;
}

static void report_event(const struct watched_card *card, const struct nvml_event *event)
{
    if (event->type == NVML_EVENT_DOUBLE_BIT_ECC)
        report_send(REPORT_DOUBLE_BIT, report_about(card));
    if (event->type != NVML_EVENT_XID)
        return;
    json_t *report = with_number(report_about(card), "number", (int64_t)event->data);
    if (event->gpu_instance != NVML_NO_INSTANCE)
        with_number(report, "gpu_instance", event->gpu_instance);
    if (event->compute_instance != NVML_NO_INSTANCE)
        with_number(report, "compute_instance", event->compute_instance);
    report_send(REPORT_XID, report);
}

static void await_event(struct watched_card *card, unsigned timeout_ms)
{
    struct nvml_event event = {.gpu_instance = NVML_NO_INSTANCE, NVML_NO_INSTANCE};
    int64_t begun_ms = loop_now_ms();
    nvml_result result = NVML(nvmlEventSetWait_v2, card->events, &event, timeout_ms);
    if (result == NVML_ERROR_FUNCTION_NOT_FOUND)
        result = NVML(nvmlEventSetWait, card->events, &event, timeout_ms);
    if (result == NVML_SUCCESS)
        report_event(card, &event);
    else if (result == NVML_ERROR_TIMEOUT)
        card->drained_ms = begun_ms;
    else
        unsubscribe(card);
}

static void listen_for_a_round(struct watched_card *card)
{
    int64_t until_ms = loop_now_ms() + card->watch->round_ms;
    for (int64_t left_ms; (left_ms = until_ms - loop_now_ms()) > 0;) {
        if (card->events)
            await_event(card, (unsigned)left_ms);
        else
            loop_nap(left_ms);
    }
}

static void *watch_card(void *context)
{
    struct watched_card *card = context;
    for (uint64_t round = 0;; round++) {
        check_card(card, card->standing != ANSWERING || round % ROUNDS_PER_SURVEY == 0);
        listen_for_a_round(card);
    }
    return NULL;
}

/* These calls take two cards, so no card's own thread can risk them. */
static void *watch_links(void *context)
{
    const struct watch *watch = context;
    int64_t until_ms = loop_now_ms() + watch->patience_ms;
    for (size_t i = 0; i < watch->card_count; i++) {
        while (watch->cards[i].standing == UNCHECKED && loop_now_ms() < until_ms)
            loop_nap(FIRST_CHECK_POLL_MS);
    }
    for (;; loop_nap(LINKS_EVERY_MS)) {
        const struct identity *answering[NODE_CARDS_MAX];
        size_t count = 0;
        for (size_t i = 0; i < watch->card_count; i++) {
            if (watch->cards[i].standing == ANSWERING)
                answering[count++] = &watch->cards[i].identity;
        }
        nvml_report_links(answering, count);
        report_send(REPORT_LINKS_DONE, json_pack("{s:b}", "whole", count == watch->card_count));
    }
    return NULL;
}

static void start_thread(void *(*run)(void *), void *context)
{
    pthread_t thread;
    int problem = pthread_create(&thread, NULL, run, context);
    struct err err;
    if (problem) {
        err_set(&err, "cannot start a thread: %s", strerror(problem));
        report_failure(NVML_ERROR_UNKNOWN, &err);
    }
}

static _Noreturn void fail_to_count(nvml_result result)
{
    struct err err;
    err_set(&err, "NVML cannot count the cards: %s", nvml_describe(result));
    report_failure(result, &err);
}

/* NVML may keep to the cards that it found at its start, so the kernel is asked too. */
static _Noreturn void keep_pulse(const struct watch *watch, unsigned first_count,
                                 uint64_t first_hash)
{
    for (;; loop_nap(watch->round_ms)) {
        unsigned count;
        nvml_result result = NVML(nvmlDeviceGetCount_v2, &count);
        if (nvml_means_no_driver(result))
            fail_to_count(result);
        bool outdated = result != NVML_SUCCESS || count != first_count ||
                        bound_cards_hash(watch->sysfs) != first_hash;
        report_send(REPORT_PULSE, json_pack("{s:b}", "outdated", outdated));
    }
}

void nvml_watch(const struct value *job)
{
    mallopt(M_ARENA_MAX, 1); /* Or each thread keeps a heap of its own. */
    struct watch watch = {value_get_text(job, "sysfs"), field_number(job, "round_ms"),
                          .patience_ms = field_number(job, "patience_ms")};
    uint64_t hash = bound_cards_hash(watch.sysfs);
    unsigned count;
    nvml_result result = NVML(nvmlDeviceGetCount_v2, &count);
    if (result != NVML_SUCCESS)
        fail_to_count(result);
    watch.card_count = (size_t)min64(count, NODE_CARDS_MAX);
    watch.cards = mem_alloc(watch.card_count, sizeof *watch.cards);
    report_send(REPORT_DRIVER, nvml_survey_driver(watch.sysfs, (unsigned)watch.card_count));
    for (unsigned i = 0; i < watch.card_count; i++) {
        watch.cards[i].watch = &watch;
        watch.cards[i].index = i;
        start_thread(watch_card, &watch.cards[i]);
    }
    start_thread(watch_links, &watch);
    keep_pulse(&watch, count, hash);
}
