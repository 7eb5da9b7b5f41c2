/* The plugins that tell a pod its place in the Job, each in the words of one framework. */
#pragma once

#include "control/job_plugins.h"

#define RAY_SERVICE_SUFFIX "-head-svc"

void env_fit_out(struct draft *draft);
void pytorch_fit_out(struct draft *draft);
void mpi_fit_out(struct draft *draft);
void tensorflow_fit_out(struct draft *draft);
void hccl_rank_fit_out(struct draft *draft);

void ray_fit_out(struct draft *draft);
bool ray_set_up(struct round *round, const struct job *job);
void ray_tear_down(struct round *round, const struct job *job);
