/* Answers the API server's AdmissionReviews for Volcano's kinds. */
#pragma once

#include "daemon/controller.h"
#include "net/http_server.h"

/* Set the first field and zero the rest. */
struct admissions {
    struct controller *controller;
    struct list deferred;
};

/* Returns false if the path is none of ours: /admit, or Volcano's /KIND/mutate and
 * /KIND/validate. */
bool admissions_take(struct admissions *admissions, struct http_exchange *exchange);

int64_t admissions_tick(struct admissions *admissions);
void admissions_dismiss(struct admissions *admissions); /* Answers all that wait. */
