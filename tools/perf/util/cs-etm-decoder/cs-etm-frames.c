// SPDX-License-Identifier: GPL-2.0
/*
 * Taking the sources' bytes out of a formatter's frames
 *
 * See the CoreSight Architecture Specification, Arm IHI 0029, on the trace formatter.
 * An even byte of a frame with bit 0 set names the source of what follows. Byte 15 has
 * a bit for each even byte: bit 0 of its data, or for an ID, that one more byte comes
 * from the old source. The drivers mark a break with a frame of four sync words.
 */

#include <endian.h>
#include <linux/kernel.h>
#include <string.h>

#include "cs-etm-frames.h"

#define FRAME_DATA	(CS_ETM_FRAME_SIZE - 1)
#define NO_ID		CS_ETM_TRACE_IDS
#define EVEN_BITS	0x0001000100010001ULL
#define SYNC_WORD	0x7fffffffULL
#define SYNC_PAIR	(SYNC_WORD << 32 | SYNC_WORD)
#define CHUNK_LIMIT	(CS_ETM_CHUNK_MARGIN + CS_ETM_CHUNK_SIZE)

void cs_etm_frames__begin(struct cs_etm_frames *frames, const u8 *data, size_t size, u32 base)
{
	frames->data = data;
	frames->size = size;
	frames->at = 0;
	frames->base = base;
	frames->nr_held = 0;
	frames->next_held = 0;
	if (!frames->raw)
		frames->id = NO_ID;
}

static u64 load(const u8 *from)
{
	u64 value;

	memcpy(&value, from, sizeof(value));
	return le64toh(value);
}

static void store(u8 *to, u64 value)
{
	value = htole64(value);
	memcpy(to, &value, sizeof(value));
}

/* Move each of the four low @bits to bit 0 of an even byte. */
static u64 spread(unsigned int bits)
{
	return (bits & 0xf) * 0x0000200040008001ULL & EVEN_BITS;
}

static void number(u32 *index, u32 first, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		index[i] = first + i;
}

/* Read the frames that are all from one source, which is most of them. */
static void read_plain(struct cs_etm_frames *frames, struct cs_etm_chunk *chunk)
{
	size_t at = frames->at, end = chunk->end, size = frames->size;
	u8 id = frames->id, taken = end == chunk->at ? NO_ID : chunk->id, next;
	const u8 *data = frames->data;
	u32 base = frames->base;
	u64 low, high;
	bool named;

	for (; at < size && end + FRAME_DATA <= CHUNK_LIMIT; at += CS_ETM_FRAME_SIZE) {
		low = load(data + at);
		high = load(data + at + 8);
		named = low & 1;
		next = named ? (u8)low >> 1 : id;
		if (((low & ~1ULL) | high) & EVEN_BITS || (next != id && (high >> 56 & 1)))
			break;
		if (frames->wanted[next] && taken != next && taken != NO_ID)
			break;

		id = next;
		if (!frames->wanted[id])
			continue;

		low |= spread(high >> 56);
		high |= spread(high >> 60);
		store(chunk->bytes + end, low >> 8 * named);
		store(chunk->bytes + end + 8 - named, high);
		number(chunk->index + end, base + at, CS_ETM_FRAME_SIZE);
		end += FRAME_DATA - named;
		taken = id;
	}

	chunk->id = taken;
	chunk->end = end;
	frames->id = id;
	frames->at = at;
}

/* Hold the wanted bytes of the next frame. */
static void unpack(struct cs_etm_frames *frames)
{
	const u8 *frame = frames->data + frames->at;
	u32 first = frames->base + frames->at, start = first, count = 0;
	struct cs_etm_held_byte *to = frames->held;
	unsigned int bits = frame[FRAME_DATA];
	u8 id = frames->id, even, odd_id;

	for (int i = 0; i < FRAME_DATA; i += 2, bits >>= 1) {
		even = frame[i];
		odd_id = id;
		if (!(even & 1)) {
			*to = (struct cs_etm_held_byte) { id, even | (bits & 1), start + count++ };
			to += frames->wanted[id];
		} else {
			id = even >> 1;
		}

		if (i + 1 == FRAME_DATA)
			break;

		/* OpenCSD numbers a source's bytes from its ID, unless none came before that. */
		if (id != odd_id && !(bits & 1)) {
			odd_id = id;
			start = count ? first + i : start;
			count = 0;
		}

		*to = (struct cs_etm_held_byte) { odd_id, frame[i + 1], start + count++ };
		to += frames->wanted[odd_id];
		if (id != odd_id) {
			start = first + i;
			count = 0;
		}
	}

	frames->id = id;
	frames->at += CS_ETM_FRAME_SIZE;
	frames->nr_held = to - frames->held;
	frames->next_held = 0;
}

/* Returns whether all the held bytes went in. */
static bool hand_out(struct cs_etm_frames *frames, struct cs_etm_chunk *chunk)
{
	const struct cs_etm_held_byte *byte = frames->held + frames->next_held;
	const struct cs_etm_held_byte *last = frames->held + frames->nr_held;
	size_t end = chunk->end;
	u8 id = end == chunk->at && byte < last ? byte->id : chunk->id;

	for (; byte < last && byte->id == id && end < CHUNK_LIMIT; byte++, end++) {
		chunk->bytes[end] = byte->value;
		chunk->index[end] = byte->index;
	}

	chunk->id = id;
	chunk->end = end;
	frames->next_held = byte - frames->held;
	return byte == last;
}

/* A sync word, or a last source that is given no byte, which is an error to OpenCSD */
static bool is_special(const struct cs_etm_frames *frames, const u8 *frame)
{
	return (u32)load(frame) == SYNC_WORD ||
	       ((frame[12] & frame[14] & (frame[FRAME_DATA] >> 6) & 1) &&
		frames->wanted[frame[12] >> 1]);
}

static void read_frames(struct cs_etm_frames *frames, struct cs_etm_chunk *chunk)
{
	while (hand_out(frames, chunk)) {
		read_plain(frames, chunk);
		if (frames->at == frames->size || chunk->end + FRAME_DATA > CHUNK_LIMIT ||
		    is_special(frames, frames->data + frames->at))
			return;

		unpack(frames);
	}
}

static void read_raw(struct cs_etm_frames *frames, struct cs_etm_chunk *chunk)
{
	size_t size = min_t(size_t, frames->size - frames->at, CS_ETM_CHUNK_SIZE);

	memcpy(chunk->bytes + chunk->end, frames->data + frames->at, size);
	number(chunk->index + chunk->end, frames->base + frames->at, size);
	chunk->id = frames->id;
	chunk->end += size;
	frames->at += size;
}

/* Fill @chunk with the next bytes of a wanted source, or say what comes first. */
enum cs_etm_frames_event cs_etm_frames__read(struct cs_etm_frames *frames,
					     struct cs_etm_chunk *chunk)
{
	const u8 *frame;

	chunk->at = CS_ETM_CHUNK_MARGIN;
	chunk->end = CS_ETM_CHUNK_MARGIN;
	if (!frames->raw && frames->size % CS_ETM_FRAME_SIZE)
		return CS_ETM_FRAMES_DAMAGED;

	if (frames->raw)
		read_raw(frames, chunk);
	else
		read_frames(frames, chunk);

	if (chunk->end > chunk->at)
		return CS_ETM_FRAMES_CHUNK;
	if (frames->at == frames->size)
		return CS_ETM_FRAMES_END;

	frame = frames->data + frames->at;
	if (load(frame) != SYNC_PAIR || load(frame + 8) != SYNC_PAIR)
		return CS_ETM_FRAMES_DAMAGED;

	frames->at += CS_ETM_FRAME_SIZE;
	frames->id = NO_ID;
	return CS_ETM_FRAMES_BARRIER;
}
