#include "control/admission.h"

#include "control/admit_job.h"
#include "control/admit_queue.h"
#include "control/cron_job.h"
#include "control/job_flow.h"
#include "control/job_rules.h"
#include "control/job_supply.h"
#include "dialect/kinds.h"
#include "model/queue.h"

void review_default(struct review *review, const struct value *parent, const char *path,
                    const char *key, json_t *value)
{
    const struct value *given = value_get(parent, key);
    bool is_unset = !given || text_equal(given->text, "") ||
                    (given->type == VALUE_NUMBER && text_equal(given->text, "0"));
    if (is_unset && value_is(parent, VALUE_OBJECT))
        json_array_append_new(
            review->verdict.patch,
            json_pack("{s:s, s:s++, s:O}", "op", "add", "path", path, "/", key, "value", value));
    json_decref(value);
}

void review_object_by_cache(struct review *review, const char *field, const char *objection)
{
    if (!objection || review->decoder.fault)
        return;
    review->verdict.rests_on_cache = true;
    decoder_fault(&review->decoder,
                  arena_printf(&review->decoder.arena, "%s: %s", field, objection));
}

static void review_group(struct review *review)
{
    struct decoder *decoder = &review->decoder;
    const struct value *spec = read_object(decoder, decoder->root, "spec");
    check_topology(decoder, spec);
    VALUE_FOR_EACH (rule, read_array(decoder, spec, "subGroupPolicy"))
        check_topology(decoder, rule);
    if (!review->old)
        review_object_by_cache(
            review, "spec.queue",
            queue_refusal(review->round, read_text(decoder, spec, "queue", DEFAULT_QUEUE)));
}

static void review_hypernode(struct review *review)
{
    struct decoder *decoder = &review->decoder;
    struct object *hypernode = object_decode(NULL, KIND_HYPERNODE, decoder->root);
    decoder_fault(decoder, arena_strdup(&decoder->arena, hypernode->fault));
    object_free(hypernode);
    if (!value_count(value_get(value_get(decoder->root, "spec"), "members")))
        decoder_fault(decoder, "spec.members: there must be at least one member");
}

/* Its Jobs are named after the flows that run it, so the length of their names is judged then. */
static void review_template(struct review *review)
{
    const struct cached job = {.name = "x", .uid = ""};
    job_decode(&review->decoder, &job, NULL,
               read_object(&review->decoder, review->decoder.root, "spec"), "");
}

static void review_by_kind(struct review *review)
{
    const struct cached *subject = review->round->subject;
    if (subject->kind == API_JOB)
        review_job(review);
    else if (subject->kind == API_QUEUE)
        review_queue(review);
    else if (subject->kind == API_POD_GROUP)
        review_group(review);
    else if (subject->kind == API_HYPERNODE)
        review_hypernode(review);
    else if (subject->kind == API_JOB_TEMPLATE)
        review_template(review);
    else if (subject->kind == API_JOB_FLOW)
        job_flow_check(&review->decoder);
    else if (subject->kind == API_CRON_JOB)
        cron_job_decode(&review->decoder, subject, review->round->settings);
}

/* So an object that is wrong can still be labelled, and have its finalizers taken off. */
static bool keeps_its_spec(const struct value *object, const struct value *old)
{
    json_t *before = json_copy_object(value_get(old, "spec"));
    json_t *after = json_copy_object(value_get(object, "spec"));
    bool keeps = old && json_equal(before, after);
    json_decref(before);
    json_decref(after);
    return keeps;
}

struct verdict admission_review(struct round *round, const struct value *object,
                                const struct value *old)
{
    struct review review = {round, {.root = object}, old, .verdict.patch = json_array()};
    if (!object && round->subject->kind == API_QUEUE)
        review_queue_deletion(&review);
    else if (object && !keeps_its_spec(object, old))
        review_by_kind(&review);
    review.verdict.objection = arena_strdup(&round->arena, review.decoder.fault);
    review.verdict.warning = arena_strdup(&round->arena, review.verdict.warning);
    decoder_free(&review.decoder);
    return review.verdict;
}
