/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who is using which path
 */

#ifndef _CORESIGHT_USAGE_H
#define _CORESIGHT_USAGE_H

#include <linux/coresight.h>
#include <linux/types.h>

enum coresight_user {
	CORESIGHT_USER_NONE,
	CORESIGHT_USER_SYSFS,
	CORESIGHT_USER_PERF,
	CORESIGHT_USER_LINK,
};

int coresight_usage_check(struct coresight_path *path);
int coresight_usage_claim(struct coresight_path *path);
void coresight_usage_unclaim(struct coresight_path *path);
int coresight_usage_add(struct coresight_path *path);
void coresight_usage_remove(struct coresight_path *path);
void coresight_usage_steer_id(struct coresight_path *path,
			      struct coresight_trace_id_map *id_map,
			      const unsigned long *avoid);
void coresight_usage_mark(unsigned int serial);
struct coresight_device *coresight_usage_sink(struct coresight_device *source);
enum coresight_user coresight_usage_user(struct coresight_device *sink,
					 pid_t *owner);
bool coresight_usage_by_perf(struct coresight_device *csdev);

#endif
