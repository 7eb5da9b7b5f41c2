/* A survey for programs. Its keys are a public contract: add, but never change. */
#pragma once

#include "base/json.h"
#include "view/survey.h"

json_t *survey_json(const struct survey *survey);
json_t *node_survey_json(const struct node_survey *survey);
