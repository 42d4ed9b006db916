/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Taking the sources' bytes out of a formatter's frames
 */

#ifndef INCLUDE__CS_ETM_FRAMES_H__
#define INCLUDE__CS_ETM_FRAMES_H__

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

#define CS_ETM_TRACE_IDS	128
#define CS_ETM_FRAME_SIZE	16
#define CS_ETM_CHUNK_SIZE	2048
/* More than the longest packet */
#define CS_ETM_CHUNK_MARGIN	32

/**
 * struct cs_etm_chunk - bytes of one source, with a margin at each end
 * @id:		The source.
 * @at:		The first that has not been used.
 * @end:	The one after the last.
 * @bytes:	The bytes.
 * @index:	The place of each in the trace, counted as OpenCSD does.
 */
struct cs_etm_chunk {
	u8 id;
	size_t at, end;
	u8 bytes[CS_ETM_CHUNK_SIZE + 2 * CS_ETM_CHUNK_MARGIN];
	u32 index[CS_ETM_CHUNK_SIZE + 2 * CS_ETM_CHUNK_MARGIN];
};

/**
 * struct cs_etm_frames - a place in a block of trace
 * @wanted:	The sources to read. The last stands for bytes before the first ID.
 * @raw:	There are no frames, and all is from the source @id.
 * @data:	The block.
 * @size:	Its size.
 * @at:		How much of it has been read.
 * @base:	The index of its first byte.
 * @id:		The source of the next byte.
 * @held:	The wanted bytes of the last frame.
 * @nr_held:	How many there are.
 * @next_held:	The first that has not been handed out.
 */
struct cs_etm_frames {
	bool wanted[CS_ETM_TRACE_IDS + 1];
	bool raw;
	const u8 *data;
	size_t size, at;
	u32 base;
	u8 id;
	struct cs_etm_held_byte {
		u8 id, value;
		u32 index;
	} held[CS_ETM_FRAME_SIZE];
	int nr_held, next_held;
};

enum cs_etm_frames_event {
	CS_ETM_FRAMES_CHUNK,
	/* What follows does not go on from what came before. */
	CS_ETM_FRAMES_BARRIER,
	CS_ETM_FRAMES_END,
	CS_ETM_FRAMES_DAMAGED,
};

void cs_etm_frames__begin(struct cs_etm_frames *frames, const u8 *data, size_t size, u32 base);
enum cs_etm_frames_event cs_etm_frames__read(struct cs_etm_frames *frames,
					     struct cs_etm_chunk *chunk);

#endif
