/*
 * HAMi's record of which cards a pod was granted.
 *
 * Each container, init containers first, is its cards followed by ";". Each card is
 * "id,vendor,MiB,cores:". So ";GPU-a1,NVIDIA,4096,25:;" gives the second container one card.
 */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "model/node.h"

/* Fails unless the record accounts for exactly the cards that the pod asks for. */
bool hami_record_parse(const char *text, struct card_requests requests, struct arena *arena,
                       struct grants *grants, struct err *err);

void hami_record_format(const struct pod *pod, struct buf *out);
