// SPDX-License-Identifier: GPL-2.0
/*
 * An ETR whose trace is copied to the AUX area, from a buffer that the events
 * of one owner share
 *
 * In copied mode the ETR has the whole buffer, so it stays stopped during the copy.
 * In windowed mode it has one half, and goes on in the other. The event that
 * starts the ETR decides, and a windowed one cannot join a copied one.
 */

#include <linux/sizes.h>

#include "coresight-tmc-mode.h"
#include "coresight-tmc-window.h"

/* Most time slices leave less, which is not worth a move to the other half. */
#define ETR_SHORT_COPY	SZ_16K

static int tmc_etr_copied_start(struct etr_perf_buffer *etr_perf,
				struct perf_output_handle *handle, bool running)
{
	struct etr_buf *etr_buf = etr_perf->etr_buf;

	if (!running && etr_buf->window.placed) {
		tmc_etr_wait_for_half(etr_buf);
		tmc_etr_window_set(etr_buf, 0, etr_buf->size);
		etr_buf->window.placed = false;
	}

	return 0;
}

static unsigned long tmc_etr_copied_collect(struct etr_perf_buffer *etr_perf,
					    struct perf_output_handle *handle)
{
	unsigned long size = tmc_etr_copy_trace(etr_perf, handle);

	if (!handle->event->hw.state)
		tmc_restart_etr(handle);

	return size;
}

const struct etr_perf_mode etr_copied_mode = {
	.get		= get_perf_etr_buf,
	.start		= tmc_etr_copied_start,
	.collect	= tmc_etr_copied_collect,
};

static void tmc_etr_swap_halves(struct etr_buf *etr_buf)
{
	unsigned long half = round_down(etr_buf->size / 2, PAGE_SIZE);

	tmc_etr_wait_for_half(etr_buf);
	tmc_etr_window_set(etr_buf, etr_buf->window.offset ? 0 : half, half);
}

static int tmc_etr_windowed_start(struct etr_perf_buffer *etr_perf,
				  struct perf_output_handle *handle, bool running)
{
	if (etr_perf->etr_buf->window.placed)
		return 0;
	if (running)
		return -EBUSY;

	tmc_etr_swap_halves(etr_perf->etr_buf);
	return 0;
}

static unsigned long tmc_etr_windowed_collect(struct etr_perf_buffer *etr_perf,
					      struct perf_output_handle *handle)
{
	bool active = !handle->event->hw.state;

	if (!active && etr_perf->len <= ETR_SHORT_COPY)
		return tmc_etr_copy_trace(etr_perf, handle);

	/* Other CPUs are losing trace, so restart first and copy afterwards. */
	tmc_etr_swap_halves(etr_perf->etr_buf);
	if (active)
		tmc_restart_etr(handle);

	WRITE_ONCE(etr_perf->etr_buf->window.copier, etr_perf);
	return 0;
}

/* The sink's copy(), for what tmc_etr_windowed_collect() has set aside */
unsigned long tmc_etr_copy_half(struct perf_output_handle *handle)
{
	struct etr_perf_buffer *etr_perf = etm_perf_sink_config(handle);
	struct etr_window *window = &etr_perf->etr_buf->window;
	unsigned long size;

	if (READ_ONCE(window->copier) != etr_perf)
		return 0;

	size = tmc_etr_copy_trace(etr_perf, handle);

	/* The ETR may be given that half only once we have read it. */
	smp_store_release(&window->copier, NULL);
	return size;
}

const struct etr_perf_mode etr_windowed_mode = {
	.get		= get_perf_etr_buf,
	.start		= tmc_etr_windowed_start,
	.collect	= tmc_etr_windowed_collect,
};
