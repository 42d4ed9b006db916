/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM coresight

#if !defined(_TRACE_CORESIGHT_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_CORESIGHT_H

#include <linux/coresight.h>
#include <linux/tracepoint.h>

/* A session named no sink. The sink and the reason are empty if it has none. */
TRACE_EVENT(coresight_select_sink,
	    TP_PROTO(struct coresight_device *source,
		     struct coresight_device *sink, const char *reason,
		     enum cs_mode mode, u64 visits),
	    TP_ARGS(source, sink, reason, mode, visits),
	    TP_STRUCT__entry(__string(source, dev_name(&source->dev))
			     __string(sink, sink ? dev_name(&sink->dev) : "")
			     __string(reason, reason)
			     __field(bool, perf)
			     __field(u64, visits)),
	    TP_fast_assign(__assign_str(source);
			   __assign_str(sink);
			   __assign_str(reason);
			   __entry->perf = mode == CS_MODE_PERF;
			   __entry->visits = visits;),
	    TP_printk("source=%s sink=%s reason=%s user=%s visits=%llu",
		      __get_str(source), __get_str(sink), __get_str(reason),
		      __entry->perf ? "perf" : "sysfs", __entry->visits));

#endif

#include <trace/define_trace.h>
