/* The plugin ssh: one key for all of a Job's pods, so that they can log in to each other. */
#pragma once

#include "control/job_plugins.h"

#define SSH_USUAL_PATH "/root/.ssh"

void ssh_fit_out(struct draft *draft);
bool ssh_set_up(struct round *round, const struct job *job);
void ssh_tear_down(struct round *round, const struct job *job);
