/* The mutating webhook. Any replica may answer, and no promise rests on it. */
#pragma once

#include "daemon/scheduler.h"
#include "dialect/hami_webhook.h"
#include "net/http_server.h"

#define WEBHOOK_PATH "/webhook"

/* Answers an AdmissionReview, of v1 or v1beta1. */
void webhook_answer(const struct webhook_rules *rules, const struct scheduler *scheduler,
                    struct http_exchange *exchange);
