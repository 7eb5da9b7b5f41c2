/*
 * Creating and deleting the objects of a file, which may be - for standard input.
 *
 * The whole file is read and checked before the session connects, so a mistake in it changes
 * nothing. After that, an object that the server refuses does not stop the rest.
 */
#pragma once

#include "cli/session.h"

/* Says that it is done, for one object. */
typedef void manifest_receipt(struct session *session, const char *ns, const char *name);

/* Puts the default into `*strict`. */
struct flag manifests_validate_flag(bool *strict);

bool manifests_create(struct session *session, const char *path, bool strict,
                      manifest_receipt *receipt);
bool manifests_delete(struct session *session, const char *path, manifest_receipt *receipt);
