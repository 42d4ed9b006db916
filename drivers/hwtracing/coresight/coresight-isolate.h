/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeping one user's trace out of another's sink
 */

#ifndef _CORESIGHT_ISOLATE_H
#define _CORESIGHT_ISOLATE_H

#include <linux/coresight.h>
#include <linux/types.h>

int coresight_isolate_survey(struct coresight_path *path);
bool coresight_isolate_possible(struct coresight_path *a,
				struct coresight_path *b);
void coresight_isolate_from(struct coresight_path *path,
			    struct coresight_path *other);
void coresight_isolate_enter(struct coresight_path *path);
void coresight_isolate_leave(struct coresight_path *path);
void coresight_isolate_rival_ids(struct coresight_path *path,
				 struct coresight_path *other, unsigned long *ids);

#endif
