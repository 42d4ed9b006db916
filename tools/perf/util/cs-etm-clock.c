// SPDX-License-Identifier: GPL-2.0
/*
 * Relating the trace's clock to that of the other records
 *
 * Before Armv8.4, nothing says what the trace's clock is. But each timestamp was made
 * between two records: after its thread was switched in, say, and before its AUX
 * record. A steady clock is a line that passes between all such pairs of points.
 * They limit its slope, and so the error of any time that is read from it.
 */

#include <linux/kernel.h>
#include <linux/time64.h>
#include <math.h>

#include "cs-etm-clock.h"
#include "debug.h"

/* The kernel rounds as it converts its counter, and a CPU reads it out of order. */
#define ROUNDING	NSEC_PER_USEC
/* How far NTP may change the rate of a clock that "perf record -k" can choose */
#define SLEW		0.0005

#define for_each_point(point, points) \
	for (const struct cs_etm_point *point = (points)->at; \
	     point < (points)->at + (points)->nr; point++)

/* The point that has @time. Any may be dropped: the rest still hold. */
static struct cs_etm_point *find_point(struct cs_etm_points *points, u64 stamp, u64 time)
{
	for (int i = points->nr; i--;) {
		if (points->at[i].time == time)
			return &points->at[i];
	}

	if (points->nr == CS_ETM_CLOCK_POINTS) {
		points->nr /= 2;
		for (int i = 0; i < points->nr; i++)
			points->at[i] = points->at[2 * i];
	}

	points->at[points->nr] = (struct cs_etm_point) { stamp, time };
	return &points->at[points->nr++];
}

/* @stamp was made between two times, either of which is 0 if it is not known. */
void cs_etm_clock__note(struct cs_etm_clock *clock, u64 stamp, u64 after, u64 before)
{
	struct cs_etm_point *point;

	clock->stamped = true;
	if (after) {
		point = find_point(&clock->floors, stamp, after);
		point->stamp = min(point->stamp, stamp);
	}
	if (before) {
		point = find_point(&clock->ceilings, stamp, before);
		point->stamp = max(point->stamp, stamp);
	}
}

static double counter_rate(const struct cs_etm_clock *clock)
{
	return ldexp(clock->tc->time_mult, -clock->tc->time_shift);
}

static bool counter_fits(const struct cs_etm_clock *clock, s64 slack)
{
	for_each_point(floor, &clock->floors) {
		if ((s64)(floor->time - tsc_to_perf_time(floor->stamp, clock->tc)) > slack)
			return false;
	}
	for_each_point(ceiling, &clock->ceilings) {
		if ((s64)(tsc_to_perf_time(ceiling->stamp, clock->tc) - ceiling->time) > slack)
			return false;
	}

	return clock->tc->time_mult;
}

static void use_counter(struct cs_etm_clock *clock, enum cs_etm_clock_kind kind)
{
	clock->kind = kind;
	clock->counts_alike = true;
	clock->rate = counter_rate(clock);
	clock->least_rate = clock->rate;
	clock->most_rate = clock->rate;
}

/* The clock is said to be the kernel's counter. Returns whether that is settled. */
bool cs_etm_clock__confirm(struct cs_etm_clock *clock, bool forced)
{
	if (clock->stamped && (forced || counter_fits(clock, CS_ETM_CLOCK_BELIEF)))
		use_counter(clock, CS_ETM_CLOCK_EXACT);

	return clock->kind == CS_ETM_CLOCK_EXACT;
}

static double slope(const struct cs_etm_point *a, const struct cs_etm_point *b)
{
	return (double)(s64)(b->time - a->time) / (s64)(b->stamp - a->stamp);
}

static u64 along(const struct cs_etm_point *from, double rate, u64 stamp)
{
	double step = fmin(rate * (s64)(stamp - from->stamp), 0x1p62);

	return step <= -(double)from->time ? 0 : from->time + (s64)step;
}

/* Take the steepest line, in which the trace leaves the least time unused. */
static void fit_line(struct cs_etm_clock *clock)
{
	const struct cs_etm_point *first = clock->floors.at, *last = clock->ceilings.at;

	clock->most_rate = INFINITY;
	for_each_point(floor, &clock->floors) {
		if (floor->stamp < first->stamp)
			first = floor;

		for_each_point(ceiling, &clock->ceilings) {
			if (ceiling->stamp > last->stamp)
				last = ceiling;
			if (ceiling->stamp > floor->stamp)
				clock->most_rate = fmin(clock->most_rate, slope(floor, ceiling));
			else if (ceiling->stamp < floor->stamp)
				clock->least_rate = fmax(clock->least_rate, slope(floor, ceiling));
		}
	}

	if (last->stamp <= first->stamp || last->time <= first->time)
		return;

	clock->kind = clock->least_rate <= clock->most_rate && clock->most_rate > 0 ?
		      CS_ETM_CLOCK_FITTED : CS_ETM_CLOCK_LOOSE;
	clock->rate = clock->kind == CS_ETM_CLOCK_FITTED ? clock->most_rate : slope(first, last);
	clock->origin = *last;
}

/*
 * Call this when the trace has been surveyed. With @is_counter, its clock is said to
 * be the kernel's counter, though the records may have another.
 */
void cs_etm_clock__fit(struct cs_etm_clock *clock, bool is_counter)
{
	double rate = counter_rate(clock);

	if (clock->kind || !clock->floors.nr || !clock->ceilings.nr)
		return;

	if (counter_fits(clock, ROUNDING)) {
		use_counter(clock, CS_ETM_CLOCK_FITTED);
		return;
	}

	fit_line(clock);
	if (clock->kind != CS_ETM_CLOCK_FITTED)
		return;

	/* A timestamp generator is often driven by the same oscillator as the counter. */
	if (rate && rate >= clock->least_rate && rate <= clock->most_rate)
		clock->rate = rate;
	if (is_counter && clock->rate == rate) {
		clock->least_rate = fmax(clock->least_rate, rate * (1 - SLEW));
		clock->most_rate = fmin(clock->most_rate, rate * (1 + SLEW));
	}

	for_each_point(ceiling, &clock->ceilings) {
		if (ceiling->time < along(&clock->origin, clock->rate, ceiling->stamp))
			clock->origin = *ceiling;
	}
}

static u64 convert(const struct cs_etm_clock *clock, u64 stamp)
{
	if (clock->counts_alike)
		return tsc_to_perf_time(stamp, clock->tc);

	return along(&clock->origin, clock->rate, stamp);
}

/* The best estimate of when @stamp was made. The rest is as for cs_etm_clock__note(). */
u64 cs_etm_clock__between(const struct cs_etm_clock *clock, u64 stamp, u64 after, u64 before)
{
	u64 time = convert(clock, stamp);

	if (clock->kind == CS_ETM_CLOCK_EXACT)
		return time;

	return before && time > before ? before : max(time, after);
}

/* @stamp was surely made after this time. */
u64 cs_etm_clock__earliest(const struct cs_etm_clock *clock, u64 stamp)
{
	u64 time = 0;

	if (clock->kind == CS_ETM_CLOCK_EXACT)
		time = convert(clock, stamp);

	for_each_point(floor, &clock->floors) {
		if (clock->kind == CS_ETM_CLOCK_FITTED)
			time = max(time, along(floor, stamp > floor->stamp ? clock->least_rate :
					       clock->most_rate, stamp));
	}

	return time > ROUNDING ? time - ROUNDING : 0;
}

/* @stamp was surely made before this time. */
u64 cs_etm_clock__latest(const struct cs_etm_clock *clock, u64 stamp)
{
	u64 time = -1ULL - ROUNDING;

	if (clock->kind == CS_ETM_CLOCK_EXACT)
		time = convert(clock, stamp);

	for_each_point(ceiling, &clock->ceilings) {
		if (clock->kind == CS_ETM_CLOCK_FITTED)
			time = min(time, along(ceiling, stamp > ceiling->stamp ? clock->most_rate :
					       clock->least_rate, stamp));
	}

	return time + ROUNDING;
}

/* At most how far a time is from the truth, which is worst at the ends */
static u64 largest_error(const struct cs_etm_clock *clock)
{
	u64 error = 0;

	for_each_point(floor, &clock->floors)
		error = max(error, cs_etm_clock__latest(clock, floor->stamp) -
				   cs_etm_clock__earliest(clock, floor->stamp));
	for_each_point(ceiling, &clock->ceilings)
		error = max(error, cs_etm_clock__latest(clock, ceiling->stamp) -
				   cs_etm_clock__earliest(clock, ceiling->stamp));

	return error;
}

/* How far a sample's time is taken to be from the truth, at most */
u64 cs_etm_clock__error(const struct cs_etm_clock *clock)
{
	if (clock->kind < CS_ETM_CLOCK_FITTED)
		return -1ULL;

	return clock->counts_alike ? ROUNDING : largest_error(clock);
}

/* Say how good the samples' times are, unless they are as good as the records'. */
void cs_etm_clock__report(const struct cs_etm_clock *clock)
{
	if (clock->kind == CS_ETM_CLOCK_NONE)
		pr_warning("cs_etm: %s, so each sample has the time of its AUX record.\n",
			   clock->stamped ? "the trace's clock cannot be related to the records'" :
			   "the trace has no timestamps, or only zeros");
	else if (clock->kind == CS_ETM_CLOCK_LOOSE)
		pr_warning("cs_etm: the trace's clock is not steady, so the samples' times are rough.\n");
	else if (!clock->counts_alike)
		pr_warning("cs_etm: the trace has a clock of its own, of about %.4g MHz. The samples' times are fitted to the records', to within %.0f us.\n",
			   1000 / clock->rate, ceil(1.0 * largest_error(clock) / NSEC_PER_USEC));
}
