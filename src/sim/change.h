/*
 * One thing that could be changed so that a rehearsal's subject runs. It is a dial: notch 0 leaves
 * all as it is, and the last notch goes furthest. A plain switch has one notch.
 */
#pragma once

#include "sim/rehearsal.h"
#include "view/answer.h"

#define CHANGE_PATH_MAX 5

enum change_kind {
    /* Of the papers. */
    CHANGE_REQUEST,    /* No container asks for more than the amount. */
    CHANGE_MINIMUM,    /* The gang needs only that many pods. */
    CHANGE_FIELD,      /* Each pod gets `value` at `path`, or with NULL loses what is there. */
    CHANGE_TOLERATION, /* Each pod gets `value` as one more. */
    CHANGE_PRIORITY,   /* To one of `names`. */
    /* Of the cluster. */
    CHANGE_OBJECT, /* `object` gets `value` at `path`, or with NULL the amount. */
    CHANGE_ENDING, /* The first of the pods whose keys are `names` end. */
};

/* In thousandths. Each notch is the next multiple of `step`, which is negative to go down. */
struct scale {
    const char *resource;
    wide present, step;
};

struct change {
    enum change_kind kind;
    int64_t notches, notch;
    struct scale scale;
    const char *beside; /* A request is added to containers that ask only for this; or NULL. */
    const char *path[CHANGE_PATH_MAX]; /* Ends with NULL. */
    json_t *value, *object;            /* Owned. */
    enum kind object_kind;
    struct strings names;
    struct step step; /* For a switch. An object's patch needs no command. */
};

typedef VEC(struct change) change_vec;

/* At its present notch, which may be 0. Returns whether the papers have changed. */
bool change_apply(const struct change *change, struct rehearsal *rehearsal);

/* For its owner, in the rehearsal's arena. */
struct step change_describe(const struct change *change, const struct rehearsal *rehearsal);

/* How much it asks of whom, from 0 to about 1. */
double change_size(const struct change *change);

void changes_free(change_vec *changes);

/* Calls `visit` with each pod or pod template of the papers. */
typedef void template_visitor(json_t *template, void *context);
void templates_visit(const struct rehearsal *rehearsal, template_visitor *visit, void *context);

/* Calls `visit` with the `resources` of each of their containers. */
void resources_visit(const struct rehearsal *rehearsal, template_visitor *visit, void *context);

/* Of a JSON string or number, in thousandths; negative if it is no quantity. */
wide quantity_of(const json_t *value);
