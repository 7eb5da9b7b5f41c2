/* How well each pair of cards is connected, on the scale of HAMi's pair scores. */
#pragma once

#include "node/nvml_survey.h"

/* Sends a REPORT_LINKS for each card. A pair that cannot be measured is left out. */
void nvml_report_links(const struct identity *const *cards, size_t count);
