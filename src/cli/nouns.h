/* The kinds of object that the client acts on, and the verbs that are used beyond their file. */
#pragma once

#include "cli/session.h"

extern const struct noun job_noun, jobflow_noun, jobtemplate_noun, pod_noun, queue_noun;

bool job_run(struct session *session);
bool job_describe(struct session *session); /* Needs a session that has connected. */

bool job_list(struct session *session); /* Given a name, it views that Job. */
bool job_suspend(struct session *session);
bool job_resume(struct session *session);
bool job_delete(struct session *session);
bool queue_show(struct session *session);
