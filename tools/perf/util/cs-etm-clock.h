/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Relating the trace's clock to that of the other records
 */

#ifndef INCLUDE__UTIL_PERF_CS_ETM_CLOCK_H__
#define INCLUDE__UTIL_PERF_CS_ETM_CLOCK_H__

#include <linux/time64.h>
#include <linux/types.h>
#include <stdbool.h>

#include "tsc.h"

#define CS_ETM_CLOCK_POINTS	128
/* A clock that is said to be the kernel's is believed, unless it is out by more. */
#define CS_ETM_CLOCK_BELIEF	(10 * NSEC_PER_MSEC)

enum cs_etm_clock_kind {
	/* The trace has no timestamps, or the records have no times. */
	CS_ETM_CLOCK_NONE,
	/* No steady clock fits all the records. */
	CS_ETM_CLOCK_LOOSE,
	CS_ETM_CLOCK_FITTED,
	/* It is the kernel's own counter. */
	CS_ETM_CLOCK_EXACT,
};

/* A stamp is a value of the trace's clock. A time is in the records' nanoseconds. */
struct cs_etm_point {
	u64 stamp;
	u64 time;
};

struct cs_etm_points {
	struct cs_etm_point at[CS_ETM_CLOCK_POINTS];
	int nr;
};

/**
 * struct cs_etm_clock - what is known of the trace's clock
 * @kind:	How well it is known.
 * @tc:		How the kernel's counter converts to the records' times.
 * @stamped:	The trace has a timestamp.
 * @floors:	Each of these stamps was made after its time.
 * @ceilings:	Each of these was made before its time.
 * @counts_alike: The kernel's counter fits, so @tc is used in place of @origin.
 * @origin:	A point of the line that converts stamps.
 * @rate:	Its slope.
 * @least_rate:	The true rate is at least this.
 * @most_rate:	It is at most this.
 */
struct cs_etm_clock {
	enum cs_etm_clock_kind kind;
	struct perf_tsc_conversion *tc;
	bool stamped;
	struct cs_etm_points floors, ceilings;
	bool counts_alike;
	struct cs_etm_point origin;
	double rate, least_rate, most_rate;
};

void cs_etm_clock__note(struct cs_etm_clock *clock, u64 stamp, u64 after, u64 before);
bool cs_etm_clock__confirm(struct cs_etm_clock *clock, bool forced);
void cs_etm_clock__fit(struct cs_etm_clock *clock, bool is_counter);
u64 cs_etm_clock__between(const struct cs_etm_clock *clock, u64 stamp, u64 after, u64 before);
u64 cs_etm_clock__earliest(const struct cs_etm_clock *clock, u64 stamp);
u64 cs_etm_clock__latest(const struct cs_etm_clock *clock, u64 stamp);
u64 cs_etm_clock__error(const struct cs_etm_clock *clock);
void cs_etm_clock__report(const struct cs_etm_clock *clock);

#endif
