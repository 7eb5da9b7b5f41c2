/* A survey on the screen: the views of `allot top`. */
#pragma once

#include "view/screen.h"
#include "view/survey.h"

enum survey_view {
    VIEW_ALL, /* Totals, cards, queues and what waits. */
    VIEW_NODES,
    VIEW_CARDS,
    VIEW_QUEUES,
    VIEW_PODS,
};

void survey_text(const struct survey *survey, enum survey_view view, bool is_wide,
                 struct screen *screen);
