/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Code that shows whose it is in any trace, with no decoding
 *
 * Each user's code jumps round pages that are 8 GiB apart, so each jump takes a
 * whole 64-bit address, of which two bytes name the user. All eight bytes are
 * even, and so pass a sink's formatter unchanged unless a frame ends among them.
 */
#include <err.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define NR_STOPS	5

static const uint16_t signatures[] = { 0x5ac6, 0x6cd2, 0x7ee4 };
static void (*signed_stops[NR_STOPS])(void);

static inline void sign_as(int user)
{
	static const uint32_t ret = 0xd65f03c0;

	for (uint64_t n = 0; n < NR_STOPS; n++) {
		char *at = (char *)((0x10 + 2 * n) << 32 | (uint64_t)signatures[user] << 16);

		if (mmap(at, sizeof(ret), PROT_READ | PROT_WRITE | PROT_EXEC,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != at)
			err(2, "mmap of code");

		memcpy(at, &ret, sizeof(ret));
		__builtin___clear_cache(at, at + sizeof(ret));
		signed_stops[n] = (void *)at;
	}
}

/* Each call makes about 12 bytes of trace. */
static inline void signed_work(long calls)
{
	while (calls--)
		signed_stops[calls % NR_STOPS]();
}

static inline int has_signature(const void *trace, size_t size, int user)
{
	const uint8_t start[] = { 0, 0, signatures[user], signatures[user] >> 8 };
	const uint8_t *at = trace, *end = at + size - 8;

	while (at < end && (at = memmem(at, end - at, start, sizeof(start)))) {
		if ((at[4] & 0xf1) == 0x10 && !(at[5] | at[6] | at[7]))
			return 1;
		at++;
	}

	return 0;
}
