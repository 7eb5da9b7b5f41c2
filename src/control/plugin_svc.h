/* The plugin svc: a name in DNS for each pod, and the lists of those names. */
#pragma once

#include "control/job_plugins.h"

#define PLUGIN_FAILURE "PluginError" /* The reason of an Event. */

void svc_fit_out(struct draft *draft);
bool svc_set_up(struct round *round, const struct job *job);
void svc_tear_down(struct round *round, const struct job *job);
